// Zoom, the ticks in view, links, the detail card and the keyboard. Places and words come with the page.
const byId = (id) => document.getElementById(id);
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const data = JSON.parse(byId("data").textContent);
const [scroller, canvas, card, output] = ["scroller", "canvas", "detail", "output"].map(byId);
const axes = all(".axis .track");
const links = all(".link");
const STEPS = [0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 43200];
const DAY = 86400;
const TICK_ROOM = 84;
const MOST_ZOOM = Math.min(4096, Math.max(8, data.seconds));
let zoom = 1;
let chosen = null;

function make(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

const box = (element) => element.getBoundingClientRect();
const headWidth = () => document.querySelector(".head").offsetWidth;
const viewWidth = () => scroller.clientWidth - headWidth();
const viewCentre = () => box(scroller).left + headWidth() + viewWidth() / 2;
const middle = (element) => box(element).left + (element.matches(".mark") ? 8 : box(element).width / 2);

function drawTicks(axis, stretches) {
  const { left, width } = box(axis);
  const perSecond = width / data.seconds;
  const edge = box(scroller).left + headWidth();
  const step = STEPS.find((s) => s * perSecond >= TICK_ROOM) ?? DAY * Math.ceil(TICK_ROOM / perSecond / DAY);
  const dated = stretches.at(-1)[1] - stretches[0][0] > DAY / 2;
  const room = dated ? TICK_ROOM * 1.25 : TICK_ROOM * 0.8;
  const ticks = [];
  let free = -Infinity;
  let day = "";
  const add = (time, x, offset) => {
    if (x < free || left + x < edge || x > width - 36) return;
    const stamp = new Date(Math.round((time + offset) * 1000)).toISOString();
    const clock = stamp.slice(11, step >= 60 ? 16 : step >= 1 ? 19 : step >= 0.1 ? 21 : 22);
    const newDay = dated && stamp.slice(5, 10) !== day;
    day = stamp.slice(5, 10);
    const tick = make("span", newDay ? `${day} ${clock}` : clock, "tick");
    tick.style.left = `${x}px`;
    ticks.push(tick);
    free = x + (newDay ? room : TICK_ROOM * 0.8);
  };
  for (const [start, end, place, , offset] of stretches) {
    const x = place * width;
    const first = Math.max(start, start + (-left - x) / perSecond);
    const last = Math.min(end, start + (innerWidth - left - x) / perSecond);
    const next = Math.ceil((first + offset) / step) * step - offset;
    if (first === start && first <= last && (next > end || (next - start) * perSecond > room)) add(start, x, offset);
    for (let time = next; time <= last; time += step) add(time, x + (time - start) * perSecond, offset);
  }
  axis.replaceChildren(...ticks);
}

function drawAxes() {
  axes.forEach((axis, index) => drawTicks(axis, data.rulers[index]));
}

function drawLinks() {
  const measured = all(".session:not(.folded) .link").map((link) => {
    const lane = byId(link.dataset.lane);
    const ends = all(".track .bar", lane);
    const target = (link.matches(".spawn") ? lane.querySelector(".track .item") : ends.at(-1)) ?? lane;
    const from = box(byId(link.dataset.call)).bottom;
    return [link, from - box(link.parentElement).top, box(target).top + 12 - from];
  });
  for (const [link, top, height] of measured) Object.assign(link.style, { top: `${top}px`, height: `${height}px` });
}

function setZoom(wanted, anchor = viewCentre()) {
  if (!axes.length) return;
  const before = box(axes[0]);
  zoom = Math.min(MOST_ZOOM, Math.max(1, wanted));
  canvas.style.width = zoom === 1 ? "" : `${headWidth() + viewWidth() * zoom}px`;
  const after = box(axes[0]);
  scroller.scrollLeft += after.left + ((anchor - before.left) / before.width) * after.width - anchor;
  byId("zoom").textContent = `${Number(zoom.toFixed(zoom < 10 ? 1 : 0))}×`;
  drawAxes();
}

function zoomBy(factor) {
  const x = chosen?.closest(".track") ? middle(chosen) : NaN;
  setZoom(zoom * factor, Math.abs(x - viewCentre()) < viewWidth() / 2 ? x : undefined);
}

function zoomToChosen() {
  const seconds = Number(getComputedStyle(chosen).getPropertyValue("--w")) * data.seconds;
  setZoom(chosen.matches(".mark") || !seconds ? zoom * 4 : (0.5 * data.seconds) / seconds);
  scroller.scrollLeft += middle(chosen) - viewCentre();
}

// A failed call's output takes the width of the board, or of the card where that is a sheet over the page.
function showOutput(text) {
  const code = output.querySelector("pre");
  output.hidden = !text;
  code.textContent = text ?? "";
  if (getComputedStyle(card).position === "fixed") byId("facts").firstChild.after(output);
  else document.querySelector(".board").append(output);
  code.scrollTop = code.scrollHeight; // the error is usually last
}

function describe(item) {
  const detail = data.details[item.id];
  const facts = make("dl", "");
  for (const [name, value] of detail.facts) facts.append(make("dt", name), make("dd", value));
  byId("facts").replaceChildren(
    make("h2", detail.title),
    ...(detail.text ? [make("pre", detail.text)] : []),
    facts,
    ...detail.cites.map(([name, place, hash]) => make("p", `${name}: ${place}\nsha256 ${hash}`, "muted mono")),
  );
  byId("zoom-to").hidden = !item.closest(".track");
  card.scrollTop = 0;
  showOutput(detail.output);
}

// Each lane is one stop for the Tab key; the arrow keys move inside it.
function choose(item) {
  chosen?.classList.remove("chosen");
  chosen = item;
  item.classList.add("chosen");
  for (const other of all(".item[tabindex='0']", item.closest("[data-group]"))) other.tabIndex = -1;
  item.tabIndex = 0;
  const ends = [item.id, item.closest(".lane").id];
  for (const link of links) link.classList.toggle("lit", ends.includes(link.dataset.call) || ends.includes(link.dataset.lane));
  card.classList.add("shown");
  describe(item);
  item.focus({ preventScroll: true });
  const left = scroller.scrollLeft;
  item.scrollIntoView({ block: "nearest", inline: "nearest" });
  if (!item.closest(".track")) scroller.scrollLeft = left; // names and untimed steps are in view at any scroll
}

function setFolded(session, folded) {
  session.classList.toggle("folded", folded);
  session.querySelector(".toggle")?.setAttribute("aria-expanded", String(!folded));
  drawLinks();
}

const visibleItems = (group) => all(".item", group).filter((item) => item.offsetParent);

function neighbour(item, key) {
  const group = item.closest("[data-group]");
  const items = visibleItems(group);
  const along = { ArrowLeft: items.indexOf(item) - 1, ArrowRight: items.indexOf(item) + 1, Home: 0, End: items.length - 1 };
  if (key in along) return items[along[key]];
  const groups = all("[data-group]").filter((other) => visibleItems(other).length);
  const next = groups[groups.indexOf(group) + (key === "ArrowUp" ? -1 : 1)];
  const x = middle(item);
  return next && visibleItems(next).reduce((a, b) => (Math.abs(middle(b) - x) < Math.abs(middle(a) - x) ? b : a));
}

const problems = all(".lane:not(.overview) .item:is(.failure, .open, .unfinished, .interrupt)");

function nextProblem() {
  const later = (item) => chosen && chosen.compareDocumentPosition(item) & Node.DOCUMENT_POSITION_FOLLOWING;
  const item = problems.find(later) ?? problems[0];
  if (!item.offsetParent) setFolded(item.closest(".session"), false);
  choose(item);
}

const actions = {
  "zoom-in": () => zoomBy(2),
  "zoom-out": () => zoomBy(0.5),
  "zoom-fit": () => setZoom(1),
  "zoom-to": zoomToChosen,
  "next-problem": nextProblem,
  close: () => {
    card.classList.remove("shown");
    chosen?.focus({ preventScroll: true });
  },
};
const SHORTCUTS = { "+": "zoom-in", "=": "zoom-in", "-": "zoom-out", 0: "zoom-fit", Escape: "close" };

document.addEventListener("click", ({ target }) => {
  const button = target.closest("button");
  const session = target.closest(".session");
  if (button?.matches(".item")) choose(button);
  else if (button?.matches(".toggle")) setFolded(session, !session.matches(".folded"));
  else actions[button?.id]?.();
});
document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target.matches(".item") && /^(Arrow|Home$|End$)/.test(event.key)) {
    event.preventDefault();
    const item = neighbour(event.target, event.key);
    if (item) choose(item);
  } else actions[SHORTCUTS[event.key]]?.();
});
scroller.addEventListener("wheel", (event) => {
  if (!event.ctrlKey && !event.metaKey) return;
  event.preventDefault();
  setZoom(zoom * Math.exp(-Math.max(-50, Math.min(50, event.deltaY)) / 100), event.clientX);
}, { passive: false });
scroller.addEventListener("pointerover", ({ target }) => {
  const item = target.closest(".item");
  if (item) item.title = data.details[item.id].title;
});
scroller.addEventListener("scroll", drawAxes);
new ResizeObserver(() => {
  drawAxes();
  drawLinks();
}).observe(scroller);

for (const group of all("[data-group]")) group.querySelector(".item")?.setAttribute("tabindex", "0");
for (const id of ["zoom-in", "zoom-out", "zoom-fit"]) byId(id).disabled = !axes.length;
byId("next-problem").hidden = !problems.length;
describe(document.querySelector(".name"));
