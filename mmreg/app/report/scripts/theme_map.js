// Draws the map of the documents: a dot for each, in its theme's colour, and the themes' names where they fit.

const themeMap = (() => {
  const { WIDTH, HEIGHT, picture, widthOf, fitted } = slides;
  const PALE = "#e3e7ee";
  const REACH = 24; // pixels, from the pointer to a dot
  const MOST_NAMES = 60;

  const quantile = (dots, axis, part) =>
    dots.map((dot) => dot[axis]).sort((a, b) => a - b)[Math.round(part * (dots.length - 1))];

  /** The dots with `left` and `top`, in a picture that is filled by the `framed` ones. */
  function placed({ dots, framed }, width, height) {
    const along = (axis, length) => {
      const spared = framed.length < dots.length ? 0.03 : 0; // a few far ones would undo the close-up
      const low = quantile(framed, axis, spared);
      const high = quantile(framed, axis, 1 - spared);
      const scale = ((spared ? 0.76 : 0.93) * length) / Math.max(high - low, 60);
      return (dot) => Math.round(length / 2 + (dot[axis] - (low + high) / 2) * scale);
    };
    const leftOf = along("x", width);
    const topOf = along("y", height);
    return dots
      .map((dot) => ({ ...dot, left: leftOf(dot), top: topOf(dot) }))
      .filter(({ left, top }) => left > 0 && left < width && top > 0 && top < height);
  }

  /** The dot nearest the group's median, which unlike the median itself is never in a gap. */
  const middleOf = (dots) => nearest(dots, quantile(dots, "left", 0.5), quantile(dots, "top", 0.5));
  const distance = (dot, left, top) => Math.hypot(dot.left - left, dot.top - top);
  const nearest = (dots, left, top) => dots.reduce((a, b) => (distance(b, left, top) < distance(a, left, top) ? b : a));
  const overlap = (a, b) => Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < a.height;

  /** As many of a name's phrases as fit. If another name starts with those, the name is cut in mid-phrase. */
  function shortName(name, groups, size) {
    const room = (groups.length > 6 ? 14 : 22) * size;
    const phrases = name.split(", ");
    while (phrases.length > 1 && widthOf(phrases.join(", "), size, 600) > room) phrases.pop();
    const start = phrases.join(", ");
    const isShared = groups.some(([other]) => other.name !== name && `${other.name}, `.startsWith(`${start}, `));
    return fitted(isShared ? name : start, room, size, 600);
  }

  /** A name on each group, in the groups' order, unless it would cover an earlier one. */
  function names(groups, width, height, size) {
    const boxes = [];
    for (const [group, dots] of groups.slice(0, MOST_NAMES)) {
      if (!dots.length) continue;
      const { left, top } = middleOf(dots);
      const text = shortName(group.name, groups, size);
      const box = { text, colour: group.colour, width: widthOf(text, size, 600) + size, height: 1.55 * size };
      const x = clamp(left, box.width / 2 + 2, width - box.width / 2 - 2);
      const places = [-1, 1, 0, -1.7, 1.7].map((step) => ({ ...box, x, y: top + step * box.height }));
      const isFree = (place) =>
        place.y > size && place.y < height - size && !boxes.some((other) => overlap(place, other));
      boxes.push(...places.filter(isFree).slice(0, 1));
    }
    return boxes.map(
      ({ text, colour, x, y, width }) =>
        svg`<g transform="translate(${x} ${y})" font-size=${size} font-weight="600">
          <rect x=${-width / 2} y="-.7em" width=${width} height="1.4em" rx="4" stroke=${colour}
            fill="#fff" fill-opacity=".88" />
          <text dy=".35em" text-anchor="middle">${text}</text>
        </g>`,
    );
  }

  /** `shown` are placed dots, and `groups` are {name, colour}, the largest first. A dot with no group is pale. */
  function shapes(shown, groups, width, height, size) {
    const byGroup = new Map([[undefined, []], ...groups.map((group) => [group, []])]);
    for (const dot of shown) byGroup.get(dot.group).push(dot);
    const diameter = size * (shown.length > 500 ? 0.4 : 0.6);
    const layer = ([group, dots]) =>
      svg`<path d=${dots.map(({ left, top }) => `M${left} ${top}h.01`).join("")} stroke=${group?.colour ?? PALE}
        stroke-width=${diameter} stroke-linecap="round" />`;
    return [[...byGroup].map(layer), names([...byGroup].slice(1), width, height, size)];
  }

  /** Draws a scene in `frame`, and calls `onPoint` with each dot that the reader points at or taps. */
  function show(frame, scene, label, onPoint) {
    const width = Math.round(frame.clientWidth) || 540;
    const height = clamp(width, 400, 460);
    const shown = placed(scene, width, height);
    const drawn = shapes(shown, scene.groups, width, height, width < 450 ? 10.5 : 12);
    const ring = (dot) =>
      svg`<circle cx=${dot.left} cy=${dot.top} r="6" fill="none" stroke="#1c2430" stroke-width="2" />`;
    const draw = (dot) => render(picture([drawn, dot && ring(dot)], width, height, label), frame);
    frame.onpointermove = frame.onpointerdown = ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(frame.firstElementChild.getScreenCTM().inverse());
      const dot = nearest(shown, x, y);
      if (distance(dot, x, y) > REACH) return;
      draw(dot);
      onPoint(dot);
    };
    draw();
  }

  const forSlide = (scene) => picture(shapes(placed(scene, WIDTH, HEIGHT), scene.groups, WIDTH, HEIGHT, 18));
  return { show, forSlide };
})();
