// Every page comes from the server whole. This adds the switches, copying, and records that open in place.
const words = document.body.dataset;

function remember(name, value) {
  document.cookie = `panel_${name}=${value}; Path=/; Max-Age=31536000; SameSite=Strict`;
}

// The token is in a cookie by now. It leaves the address, as do the fields of a form that were left empty.
const address = new URL(location.href);
for (const [name, value] of [...address.searchParams]) {
  if (name === "token" || !value) address.searchParams.delete(name);
}
history.replaceState(null, "", address);

// The links at the top keep the filters of the last list, on pages that have none of their own.
const sections = [...document.querySelectorAll(".top nav a")];
function keepFilters() {
  if (document.querySelector("form[role=search]") && !address.searchParams.has("ref")) {
    const links = sections.map((link) => (link.pathname === address.pathname ? address : link).search);
    if (!document.querySelector(".refusal")) sessionStorage.setItem("sections", JSON.stringify(links));
  } else {
    JSON.parse(sessionStorage.getItem("sections") ?? "[]").forEach((search, index) => (sections[index].search = search));
  }
}

async function fetched(url) {
  const reply = await fetch(url);
  return new DOMParser().parseFromString(await reply.text(), "text/html");
}

function failure() {
  return Object.assign(document.createElement("p"), { className: "notice record", textContent: words.failed });
}

async function toggleRecord(link) {
  const event = link.closest(".event");
  const opening = link.ariaExpanded !== "true";
  link.ariaExpanded = opening;
  if (!opening) return event.querySelector(".record")?.remove();
  const record = (await fetched(link.href).catch(() => null))?.getElementById("record") ?? failure();
  record.removeAttribute("id");
  record.classList.add("record");
  if (link.ariaExpanded === "true" && !event.querySelector(".record")) event.append(record);
}

async function copy(button) {
  await navigator.clipboard.writeText(button.dataset.copy);
  document.getElementById("said").textContent = button.dataset.done = words.copied;
  setTimeout(() => delete button.dataset.done, 1400);
}

const actions = {
  "[data-copy]": copy,
  "[data-record]": toggleRecord,
  "[data-theme-switch]": () => remember("theme", document.documentElement.dataset.theme),
  "[data-language]": (button) => {
    remember("language", button.dataset.language);
    location.reload();
  },
  "[data-unfold]": (button) => (button.ariaExpanded = button.ariaExpanded !== "true"),
  "[data-unfold-all]": (button) => {
    const open = button.ariaPressed !== "true";
    button.ariaPressed = open;
    for (const fold of document.querySelectorAll(".said > details")) fold.open = open;
  },
};
document.addEventListener("click", (click) => {
  for (const [selector, act] of Object.entries(actions)) {
    const element = click.target.closest(selector);
    if (!element || click.ctrlKey || click.metaKey || click.shiftKey) continue;
    click.preventDefault();
    act(element);
  }
});

document.addEventListener("keydown", (key) => {
  if (key.ctrlKey || key.metaKey || key.altKey || key.target.closest("input, select")) return;
  const pager = { "[": "prev", "]": "next" }[key.key];
  if (pager) document.querySelector(`.pager [rel=${pager}]`)?.click();
  const box = key.key === "/" && document.querySelector("[data-slash]");
  if (box) {
    key.preventDefault();
    box.select();
  }
});

const showTarget = () => document.querySelector(".target mark")?.scrollIntoView({ block: "center" });

// A search of a large history takes a while, and a bar at the top says that it is under way.
addEventListener("beforeunload", () => document.body.classList.add("busy"));
addEventListener("pageshow", (shown) => {
  document.body.classList.remove("busy");
  // Back brings a page with what was typed into it last, which its results are not for.
  if (shown.persisted) for (const form of document.forms) form.reset();
  keepFilters();
  showTarget();
});

// A long session is shown before all of it is read. The parts that need the rest are replaced when it has been.
const reading = document.querySelector("[data-reading]");
if (reading) {
  address.searchParams.set("settle", "1");
  fetched(address).then(
    (whole) => {
      if (!whole.getElementById("heading")) return reading.replaceWith(whole.querySelector("main p") ?? failure());
      const [events, placed] = [document, whole].map((page) => page.getElementById("events"));
      if (events && events.dataset.order !== placed.dataset.order) {
        events.replaceWith(document.importNode(placed, true)); // sub-agents' events have moved to their calls
        document.querySelector(".target")?.scrollIntoView();
        showTarget();
      }
      for (const part of document.querySelectorAll("[data-late]")) {
        const late = whole.getElementById(part.id);
        if (late && !late.isEqualNode(part)) part.replaceWith(late);
      }
    },
    () => document.body.classList.contains("busy") || reading.replaceWith(failure()),
  );
}
