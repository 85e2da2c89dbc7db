import type { Frame } from "./frames";

export interface Box {
  frame: Frame;
  /** The same path in the profile that it is compared with. */
  twin?: Frame;
  parent?: Box;
  depth: number;
  /** As parts of the whole width. */
  left: number;
  width: number;
}

export type TwinFinder = (twinOfParent: Frame, fn: number) => Frame | undefined;

const narrowest = 0.002;
const mostBoxes = 6000;

/** The frames of `zoom` get the whole width. Boxes are in order of depth, then left to right. */
export function layOut(root: Frame, zoom: number[], twin?: Frame, findTwin?: TwinFinder) {
  const boxes: Box[] = [{ frame: root, twin, depth: 0, left: 0, width: 1 }];
  function add(parent: Box, frame: Frame, left: number, width: number): Box {
    const twin = parent.twin && findTwin?.(parent.twin, frame.fn);
    boxes.push({ frame, twin, parent, depth: parent.depth + 1, left, width });
    return boxes[boxes.length - 1];
  }

  let zoomed = boxes[0];
  for (const fn of zoom) {
    const frame = zoomed.frame.children().find((child) => child.fn === fn);
    if (!frame) break;
    zoomed = add(zoomed, frame, 0, 1);
  }
  for (let next = zoomed.depth; next < boxes.length && boxes.length < mostBoxes; next++) {
    let { left } = boxes[next];
    for (const frame of boxes[next].frame.children()) {
      const width = frame.value / zoomed.frame.value;
      if (width < narrowest) break;
      add(boxes[next], frame, left, width);
      left += width;
    }
  }
  return { boxes, zoomed };
}

export function pathTo(box: Box): number[] {
  const path = [];
  for (let at = box; at.parent; at = at.parent) path.push(at.frame.fn);
  return path.reverse();
}

export function neighbourOf(boxes: Box[], box: Box, key: string): Box | undefined {
  const beside = (step: number) => {
    const other = boxes[boxes.indexOf(box) + step];
    return other?.depth === box.depth ? other : undefined;
  };
  if (key === "ArrowLeft" || key === "ArrowRight") return beside(key === "ArrowLeft" ? -1 : 1);
  if (key === "ArrowDown") return boxes.find((other) => other.parent === box);
  return key === "ArrowUp" ? box.parent : undefined;
}
