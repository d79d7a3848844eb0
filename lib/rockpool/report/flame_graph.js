// Zooms and searches the flame graphs. Boxes come in preorder, so each precedes those that it holds.
const section = document.currentScript.closest("section");
const search = section.querySelector("input[type=search]");
const graphs = [...section.querySelectorAll(".flames")].map((graph) =>
  [...graph.querySelectorAll("button")].map((button) => {
    const [depth, start, bytes] = button.dataset.box.split(" ").map(Number);
    return { button, depth, start, bytes, end: start + bytes, text: button.title.split("\n")[0].toLowerCase() };
  }));

function zoom(boxes, target) {
  for (const box of boxes) {
    const around = box.depth < target.depth;
    const start = Math.max(box.start, target.start);
    const end = Math.min(box.end, target.end);
    box.button.hidden = end <= start;
    box.button.classList.toggle("around", around);
    box.button.style.left = `${100 * (start - target.start) / target.bytes}%`;
    box.button.style.width = `${100 * (end - start) / target.bytes}%`;
  }
}

function find() {
  const wanted = search.value.trim().toLowerCase();
  let answer = "";
  for (const boxes of graphs) {
    let bytes = 0;
    let counted = null;
    for (const box of boxes) {
      const found = wanted !== "" && box.text.includes(wanted);
      box.button.classList.toggle("found", found);
      if (!found || (counted && box.start >= counted.start && box.end <= counted.end)) continue;
      counted = box;
      bytes += box.bytes;
    }
    if (wanted !== "" && boxes[0]?.button.offsetParent) answer = `${(100 * bytes / boxes[0].bytes).toFixed(1)}% found`;
  }
  section.querySelector("output").textContent = answer;
}

for (const boxes of graphs) {
  for (const box of boxes) {
    const describe = () => { section.querySelector(".flame-detail").textContent = box.button.title.replace("\n", " · "); };
    box.button.addEventListener("click", () => zoom(boxes, box));
    box.button.addEventListener("mouseenter", describe);
    box.button.addEventListener("focus", describe);
  }
}
section.addEventListener("input", find);
section.addEventListener("keydown", (event) => {
  if (event.key === "Escape") graphs.forEach((boxes) => zoom(boxes, boxes[0]));
});
