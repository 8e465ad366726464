from tsclust.cli import main

raise SystemExit(main())
