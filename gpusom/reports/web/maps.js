// Two agents' maps. Each node shows its colour and its likeliest word.

const NODE_WIDTHS = [40, 64]; // pixels, between which a word can be read on a node

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function isLight(colour) {
  const [red, green, blue] = [1, 3, 5].map((start) => parseInt(colour.slice(start, start + 2), 16) / 255);
  return 0.2126 * red + 0.7152 * green + 0.0722 * blue > 0.45;
}

// A wide map is turned on its side where its words would not fit.
function mapPicture(lattice, agent, room) {
  const extents = [lattice.x, lattice.y].map((positions) => extent(positions)[1] + 1.2);
  const turned = lattice.wordOnEveryNode && extents[0] > extents[1] && room < NODE_WIDTHS[0] * extents[0];
  const oriented = (pair) => (turned ? [pair[1], pair[0]] : pair);
  const [width, height] = oriented(extents);
  const fitted = Math.min(room / width, NODE_WIDTHS[1]);
  const scale = lattice.wordOnEveryNode ? Math.max(fitted, NODE_WIDTHS[0]) : Math.min(fitted, 600 / height);
  const at = (node, [dx, dy]) => oriented([lattice.x[node] + dx, lattice.y[node] + dy]).map((v) => (v + 0.6) * scale);
  const picture = shape("svg", { width: width * scale, height: height * scale });
  agent.colours.forEach((fill, node) => {
    const points = lattice.corners.map((corner) => at(node, corner)).join(" ");
    const stroke = lattice.wordOnEveryNode ? "#999" : fill;
    picture.append(
      shape(
        "polygon",
        { points, fill, stroke, "stroke-width": 0.5 },
        shape("title", {}, agent.words[node] || "no word"),
      ),
    );
  });
  for (const [node, word] of agent.labels) {
    const [x, y] = at(node, [0, 0]);
    const style = lattice.wordOnEveryNode
      ? {
          x,
          y,
          fill: isLight(agent.colours[node]) ? "black" : "white",
          "font-size": Math.max(9, Math.min(14, (1.6 * scale) / word.length)),
        }
      : {
          x: Math.max(25, Math.min(x, width * scale - 25)),
          y: Math.max(8, Math.min(y, height * scale - 8)),
          class: "outlined",
          "font-size": 14,
        };
    picture.append(shape("text", style, word));
  }
  return picture;
}

function showMaps() {
  const maps = data.maps.find((each) => String(each.point) === byId("map-point").value);
  const lattice = data.lattices[maps.lattice];
  const frames = maps.agents.map(() => element("div", { className: "wide" }));
  byId("map-pair").replaceChildren(...frames);
  maps.agents.forEach((agent, number) => {
    frames[number].append(element("h3", {}, `Agent ${number}`), mapPicture(lattice, agent, frames[number].clientWidth));
  });
  const words = lattice.wordOnEveryNode
    ? "its colour and likeliest word"
    : "its colour. The commonest words are written once, and pointing at a node gives its own";
  const some =
    data.maps.length < data.allPoints
      ? ` Maps are kept for ${data.maps.length} of the ${counted(data.allPoints, "point")}.`
      : "";
  byId("maps-note").textContent = `Two agents at the end of the point's first run. Each node shows ${words}.${some}`;
}
