"""The set-up page: a small server on loopback, in which the engine previews and checks every choice."""
