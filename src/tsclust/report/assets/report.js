// Puts the page together for the view, and keeps it fitted to the window and to paper.

// What is drawn: one `fit`, its `clusters`, their `tree`, and the `drawing` of curves or profiles.
let scene;

function sceneOf() {
  const fit = content.fits.find(({ k }) => k === view.k);
  let clusters = clustersOf(fit, view.isAsRead);
  // Only members can place a centroid among the input's values, and a wide sweep keeps few of them.
  const hasMembers = !input.isTime || clusters.every(({ size, members }) => !size || members.length);
  const isAsRead = view.isAsRead && hasMembers;
  if (isAsRead !== view.isAsRead) clusters = clustersOf(fit, false);
  const drawing = (input.isTime ? curves : profiles)(clusters, { ...view, isAsRead }, fit);
  return { fit, clusters, drawing, tree: treeOf(fit), compared: scene?.fit === fit ? scene.compared : null };
}

function showClusters() {
  const { fit, clusters, drawing } = scene;
  const [shown, isFew] = [ordered(scene), clusters.length <= FEW];
  const { overlay, tree } = comparisonPanels(scene);
  const sizes = sizesPanel(shown, fit);
  document.body.classList.toggle("many", !isFew);
  fill(
    part("overview"),
    rankingPanel(shown),
    drawing.overview && widePanel("What sets the clusters apart", drawing.overview(shown)),
    isFew && input.isTime ? [overlay, sizes, tree] : [tree, overlay, sizes],
    changePanel(),
    describedPanels(shown),
    outliersPanel(),
    calendarPanel(fit),
    mapPanel(fit),
  );
  fill(
    part("guide"),
    drawing.key(),
    drawing.guide,
    clusters.length < fit.k && hint(`The first ${clusters.length} clusters are drawn.`),
    shown.length < clusters.length &&
      hint(`The filter keeps ${shown.length} of ${clusters.length} clusters.`),
  );
  fill(
    part("clusters"),
    shown.map((cluster) => card(cluster, isFew ? "medium" : "small")),
  );
}

function show(change) {
  Object.assign(view, change);
  scene = sceneOf();
  part("closer").close();
  hideTip();
  updateControls();
  showHeading(scene.fit);
  showClusters();
  showDiagnostics(scene.fit);
  showFound();
  drawSized();
}

// The class `paper` gives the page a sheet's width, for which the charts are then drawn.
function layOut(isOnPaper) {
  document.body.classList.toggle("paper", isOnPaper);
  drawSized();
}

const path = setting("input.path") ?? "";
const source = path.includes("://") ? path : path.split(/[\\/]/).pop();
document.title = `${source} · tsclust report`;
fill(part("source"), source);
const menus = menusOf(sceneOf());
showSearch();
showControls(menus);
showSettings();
show(viewInAddress(menus));

part("closer").addEventListener("click", ({ target }) => target === part("closer") && target.close());
addEventListener("popstate", () => show(viewInAddress(menus)));
addEventListener("resize", () => drawSized());
addEventListener("beforeprint", () => layOut(true));
addEventListener("afterprint", () => layOut(false));
