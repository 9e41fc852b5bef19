// Folds a graph, and places it in rows that fit a given width.
"use strict";

/**
 * @typedef {object} Box A holder, a node, or a folded run of nodes.
 * @property {string[]} lines Its label.
 * @property {string} title
 * @property {Box | null} parent A holder has none.
 * @property {Box[]} children
 * @property {Chip[]} chips
 * @property {number} nodes How many of the graph's nodes it stands for.
 * @property {number} hidden How many nodes follow it that the data leaves out.
 * @property {boolean} isLinked Whether an edge that is not the tree's starts or ends at it.
 * @property {number} own The width of its shape. `width` and `height` include its chips.
 * @property {number} width
 * @property {number} height
 * @property {number} x
 * @property {Row} [row] Missing if it is folded away.
 *
 * @typedef {object} Chip Tensors of one size, below the box that keeps them.
 * @property {Box} box
 * @property {string} label
 * @property {string} reason
 * @property {string} why
 * @property {number} layer
 * @property {number} width
 * @property {number} dx
 * @property {number} dy
 *
 * @typedef {{ y: number, height: number }} Row
 */

const [INDENT, GAP, LINE_HEIGHT, NODE_HEIGHT, CHIP_HEIGHT, ROW_GAP] = [24, 16, 15, 24, 32, 14];
/** A generous width for a character of a label, and for one of the small print on a chip. */
const [CHARACTER, SMALL_CHARACTER] = [7.2, 5.8];

/** @param {Box} box */
const shapeHeight = (box) => NODE_HEIGHT + LINE_HEIGHT * (box.lines.length - 1);

/** A line runs down from such a box to its further children. @param {Box} box */
const isFork = (box) => !box.parent || box.children.length > 1;

/** @param {string} text @param {number} length */
function wrapped(text, length) {
  const lines = [""];
  for (const word of text.split(" ").map((word) => cut(word, length))) {
    const joined = `${lines.at(-1)} ${word}`.trim();
    if (joined.length <= length) lines[lines.length - 1] = joined;
    else lines.push(word);
  }
  return lines;
}

/** One box for each node, and one chip for each group of tensors. @param {Data} data @param {Graph} graph @param {number} room */
function boxesOf({ shared }, { nodes, tensors, links, shares }, room) {
  const linked = new Set([...links.flat(), ...shares.map(([node]) => node)]);
  /** @type {Box[]} */
  const boxes = [];
  nodes.forEach(([id, above, hidden], index) => {
    const [name, place] = /** @type {[string, string]} */ (shared[id]);
    const parent = above === null ? null : boxes[above];
    const lines = parent
      ? [cut(name.replace(/Backward\d*$/, "") || name, 22)]
      : wrapped(cut(name.replaceAll("`", ""), 160), Math.floor((room - 24) / CHARACTER));
    const title = parent ? `${name} at ${place}` : name;
    const box = { lines, title, parent, children: [], chips: [], nodes: 1, hidden, isLinked: linked.has(index), own: 0, width: 0, height: 0, x: 1 };
    parent?.children.push(box);
    boxes.push(box);
  });
  const chips = tensors.map(([owner, id, count]) => {
    const [bytes, layer, why] = /** @type {[string, number, string]} */ (shared[id]);
    const [label, reason] = [count > 1 ? `${bytes} × ${count}` : bytes, cut(why.replace(/^saved /, "") || "its storage", 24)];
    const width = Math.max(label.length * CHARACTER, reason.length * SMALL_CHARACTER) + 18;
    const chip = { box: boxes[owner], label, reason, why, layer, width, dx: 0, dy: 0 };
    chip.box.chips.push(chip);
    return chip;
  });
  return { boxes, chips };
}

/** Makes one box of each run of nodes that save nothing, from this box on. @param {Box} box */
function fold(box) {
  /** @param {Box} one */
  const isIdle = (one) => !isFork(one) && !one.chips.length && !one.hidden && !one.isLinked;
  while (isIdle(box) && box.children.length && isIdle(box.children[0])) {
    const [next] = box.children;
    box.nodes += 1;
    box.lines = [`${box.nodes} nodes`];
    box.title += `\n${next.title}`;
    box.children = next.children;
    for (const child of box.children) child.parent = box;
  }
  box.children.forEach(fold);
}

/** A node's chips are stacked. A holder's stand side by side, as far as they fit. @param {Box} box @param {number} room */
function measure(box, room) {
  const inset = isFork(box) ? INDENT : 0;
  box.own = Math.max(...box.lines.map((line) => line.length)) * CHARACTER + 22;
  [box.width, box.height] = [box.own, shapeHeight(box)];
  let right = Infinity;
  for (const chip of box.chips) {
    const isBeside = !box.parent && right + chip.width <= room - 2;
    if (!isBeside) box.height += 7 + CHIP_HEIGHT;
    [chip.dx, chip.dy] = [isBeside ? right : inset, box.height - CHIP_HEIGHT];
    right = chip.dx + chip.width + 6;
    box.width = Math.max(box.width, chip.dx + chip.width);
  }
  if (box.hidden) [box.width, box.height] = [Math.max(box.width, inset + 64), box.height + LINE_HEIGHT];
}

/**
 * A chain runs to the right, and goes on in the next row when it meets the edge. A fork starts a row,
 * so that its further branches can hang below it. The last of them lies straight below, which keeps
 * a running sum in one column.
 * @param {Box[]} holders @param {number} room
 * @param {(rank: number) => number} maxRows Of those that show tensors, for each holder.
 * @returns {{ placed: Box[], height: number, folded: number }} `folded` counts the nodes that got no row.
 */
function place(holders, room, maxRows) {
  /** @type {Box[]} */
  const placed = [];
  let [row, folded] = [{ y: 8 - ROW_GAP, height: 0 }, 0];
  holders.forEach((holder, rank) => {
    const rowsWithChips = new Set();
    let isFull = false;
    /** @param {Box} box @param {number} margin Where its row starts. @param {Box} [previous] The box to its left, if there is room. */
    const visit = (box, margin, previous) => {
      measure(box, room);
      const beside = previous && !isFork(box) ? previous.x + previous.width + GAP : Infinity;
      const isBeside = beside + box.width + 10 <= room;
      isFull ||= !isBeside && rowsWithChips.size >= maxRows(rank);
      if (isFull) {
        folded += box.nodes;
      } else {
        if (!isBeside) row = { y: row.y + row.height + ROW_GAP, height: 0 };
        box.x = isBeside ? beside : clamp(room - 10 - box.width, 1, margin);
        box.row = row;
        row.height = Math.max(row.height, box.height);
        if (box.parent && box.chips.length) rowsWithChips.add(row);
        placed.push(box);
      }
      box.children.forEach((child, index) => {
        const isLast = box.parent && index > 0 && index === box.children.length - 1;
        if (!isFork(box)) visit(child, margin, box);
        else if (isLast) visit(child, box.x);
        else visit(child, box.x + INDENT, box.parent && index === 0 ? box : undefined);
      });
    };
    visit(holder, 1);
  });
  return { placed, height: row.y + row.height + 2, folded };
}
