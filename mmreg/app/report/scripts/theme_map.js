// Draws the map of the documents: a dot for each, in its theme's colour, and the themes' names where they fit.

const themeMap = (() => {
  const { shape, picture, widthOf, fitted } = slides;
  const PALE = "#e3e7ee";
  const REACH = 24; // pixels, from the pointer to a dot
  const MOST_NAMES = 60;

  const quantile = (values, part) => values.toSorted((a, b) => a - b)[Math.round(part * (values.length - 1))];

  /** The dots with `left` and `top`, in a picture that is filled by the `framed` ones. */
  function placed(dots, framed, width, height) {
    const along = (axis, length) => {
      const values = framed.map((dot) => dot[axis]);
      const spared = framed.length < dots.length ? 0.03 : 0; // a few far ones would undo the close-up
      const [low, high] = [quantile(values, spared), quantile(values, 1 - spared)];
      const scale = ((spared ? 0.76 : 0.93) * length) / Math.max(high - low, 60);
      return (dot) => Math.round(length / 2 + (dot[axis] - (low + high) / 2) * scale);
    };
    const [leftOf, topOf] = [along("x", width), along("y", height)];
    return dots
      .map((dot) => ({ ...dot, left: leftOf(dot), top: topOf(dot) }))
      .filter(({ left, top }) => left > 0 && left < width && top > 0 && top < height);
  }

  /** The dot nearest the group's median, which unlike the median itself is never in a gap. */
  function middleOf(dots) {
    const [left, top] = ["left", "top"].map((axis) =>
      quantile(
        dots.map((dot) => dot[axis]),
        0.5,
      ),
    );
    return nearest(dots, left, top);
  }

  const distance = (dot, left, top) => Math.hypot(dot.left - left, dot.top - top);
  const nearest = (dots, left, top) => dots.reduce((a, b) => (distance(b, left, top) < distance(a, left, top) ? b : a));
  const overlap = (a, b) => Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < a.height;

  /** As many of a name's phrases as fit. If another name starts with those, the name is cut in mid-phrase. */
  function shortName(name, groups, size) {
    const room = (groups.length > 6 ? 14 : 22) * size;
    const phrases = name.split(", ");
    while (phrases.length > 1 && widthOf(phrases.join(", "), size, 600) > room) phrases.pop();
    const start = phrases.join(", ");
    const isShared = groups.some((other) => other.name !== name && `${other.name}, `.startsWith(`${start}, `));
    return fitted(isShared ? name : start, room, size, 600);
  }

  /** A name on each group, in the groups' order, unless it would cover an earlier one. */
  function names(groups, width, height, size) {
    const boxes = [];
    for (const [group, dots] of [...groups].slice(0, MOST_NAMES)) {
      if (!dots.length) continue;
      const { left, top } = middleOf(dots);
      const text = shortName(group.name, [...groups.keys()], size);
      const box = { text, colour: group.colour, width: widthOf(text, size, 600) + size, height: 1.55 * size };
      const x = Math.min(Math.max(left, box.width / 2 + 2), width - box.width / 2 - 2);
      const places = [-1, 1, 0, -1.7, 1.7].map((step) => ({ ...box, x, y: top + step * box.height }));
      const isFree = (place) =>
        place.y > size && place.y < height - size && !boxes.some((other) => overlap(place, other));
      boxes.push(...places.filter(isFree).slice(0, 1));
    }
    return boxes.map(({ text, colour, x, y, width, height }) =>
      shape(
        "g",
        { transform: `translate(${x.toFixed(1)} ${y.toFixed(1)})`, "font-size": size, "font-weight": 600 },
        shape("rect", {
          x: -width / 2,
          y: -0.46 * height,
          width,
          height: 0.92 * height,
          rx: 4,
          fill: "#fff",
          "fill-opacity": 0.88,
          stroke: colour,
        }),
        shape("text", { y: 0.35 * size, "text-anchor": "middle" }, text),
      ),
    );
  }

  /**
   * `dots` are {x, y, group}, and `groups` are {name, colour}, the largest first. A dot with no group is pale.
   * Gives the picture, and the dots that it shows.
   */
  function draw({ dots, groups, framed }, width, height, size) {
    const shown = placed(dots, framed.length > 1 ? framed : dots, width, height);
    const byGroup = new Map(groups.map((group) => [group, []]));
    for (const dot of shown) byGroup.get(dot.group)?.push(dot);
    const diameter = size * (shown.length > 500 ? 0.4 : 0.6);
    const layer = (members, stroke) => {
      const d = members.map(({ left, top }) => `M${left} ${top}h.01`).join("");
      return shape("path", { d, stroke, "stroke-width": diameter, "stroke-linecap": "round" });
    };
    const pale = shown.filter((dot) => !dot.group);
    const layers = [layer(pale, PALE), ...[...byGroup].map(([group, members]) => layer(members, group.colour))];
    return { svg: picture(width, height, layers, names(byGroup, width, height, size)), shown };
  }

  /** Draws it in `frame`, and calls `onPoint` with each dot that the reader points at or taps. */
  function show(frame, scene, label, onPoint) {
    const width = Math.round(frame.clientWidth) || 540;
    const { svg, shown } = draw(scene, width, Math.min(Math.max(width, 400), 460), width < 450 ? 10.5 : 12);
    const ring = shape("circle", { r: 0, fill: "none", stroke: "#1c2430", "stroke-width": 2 });
    svg.append(ring);
    svg.setAttribute("role", "img");
    svg.setAttribute("aria-label", label);
    function point({ clientX, clientY }) {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(svg.getScreenCTM().inverse());
      const dot = nearest(shown, x, y);
      if (distance(dot, x, y) > REACH) return;
      for (const [name, value] of Object.entries({ cx: dot.left, cy: dot.top, r: 6 })) ring.setAttribute(name, value);
      onPoint(dot);
    }
    svg.addEventListener("pointermove", point);
    svg.addEventListener("pointerdown", point);
    frame.replaceChildren(svg);
  }

  return { show, forSlide: (scene) => draw(scene, 1280, 720, 18).svg };
})();
