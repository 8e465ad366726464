// The tree of the centroids, and the overlay of the clusters that are chosen in it.

const LEAF_WIDTH = 11;

// The root. Each node has its `leaves` in their order, the `height` at which they join, and its `children`.
function treeOf({ drawn, merges }) {
  const nodes = range(drawn).map((label) => ({ leaves: [label], height: 0, children: [] }));
  for (const [one, other, height] of merges) {
    const children = [nodes[one], nodes[other]];
    nodes.push({ leaves: children.flatMap(({ leaves }) => leaves), height, children });
  }
  return nodes.at(-1);
}

// `choose` gets the labels that are to be compared. A leaf's class shows whether it is among them.
function treeChart(root, width, compared, choose) {
  const [left, top, bottom] = [8, 8, 150];
  const step = (width - 2 * left) / root.leaves.length;
  const y = ({ height }) => bottom - (height / (root.height || 1)) * (bottom - top);
  const x = ({ leaves, children }) =>
    children.length ? mean(children.map(x)) : left + step * (root.leaves.indexOf(leaves[0]) + 0.5);

  function leaf(node) {
    const [own] = node.leaves;
    const toggle = () =>
      choose(compared().includes(own) ? compared().filter((each) => each !== own) : [...compared(), own]);
    const text = label(x(node), bottom + 19, "middle", `${own}`, "title");
    if (step < 22) text.setAttribute("transform", `rotate(-90 ${x(node)} ${bottom + 15})`);
    const side = Math.min(step, 40);
    return svg(
      "g",
      {
        class: "leaf",
        role: "checkbox",
        "aria-label": `Compare Cluster ${own}`,
        "data-label": own,
        ...pressable(toggle),
      },
      svg("rect", { x: x(node) - side / 2, y: bottom + 2, width: side, height: 27, rx: 3 }),
      text,
    );
  }

  function branch(node) {
    if (!node.children.length) return leaf(node);
    const [one, other] = node.children;
    const words = [`${node.leaves.length} clusters`, `joined at a mean distance of ${number(node.height)}`];
    return [
      svg("path", { class: "branch", d: `M${x(one)},${y(one)}V${y(node)}H${x(other)}V${y(other)}` }),
      node.children.map(branch),
      svg("circle", {
        class: "fork",
        cx: x(node),
        cy: y(node),
        r: 3,
        click: () => choose(node.leaves),
        ...tipped(() => words),
      }),
    ];
  }

  return canvas(width, bottom + 32, { role: "group", "aria-label": "Tree of the centroids" }, branch(root));
}

// Few series start with all clusters in the overlay, and anything else with the two that are most alike.
function comparisonPanels({ clusters, drawing, tree, fit }) {
  const isFew = clusters.length <= FEW;
  const overlay = html("div", { id: "overlay" });
  scene.compared ??= isFew && input.isTime ? range(clusters.length) : (fit.merges[0]?.slice(0, 2) ?? []);

  function markLeaves(root) {
    for (const leaf of root.querySelectorAll(".leaf"))
      leaf.setAttribute("aria-checked", scene.compared.includes(+leaf.dataset.label));
    return root;
  }

  function drawOverlay() {
    const chosen = scene.compared.map((label) => clusters[label]);
    return fill(overlay, chosen.length ? drawing.overlay(chosen) : hint("Choose clusters in the tree."));
  }

  function choose(labels) {
    scene.compared = labels;
    markLeaves(box);
    drawSized(drawOverlay());
  }

  const box = sized((width) => markLeaves(treeChart(tree, width, () => scene.compared, choose)));
  box.style.setProperty("--least-width", `${LEAF_WIDTH * clusters.length}px`);
  const hasTree = clusters.length > 3;
  return {
    overlay:
      (input.isTime || hasTree) &&
      (input.channels.length > 2 ? widePanel : panel)("The clusters side by side", drawOverlay()),
    tree:
      hasTree &&
      (isFew ? panel : widePanel)(
        "Which clusters are alike",
        hint("Branches that join lower have nearer centroids, in the units in which they were clustered."),
        advice("Choose numbers, or a fork, to see those clusters side by side."),
        scrolling(box),
      ),
  };
}
