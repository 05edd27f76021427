// Fetches the page again and swaps it in, keeping what the reader has opened or is doing.
const PERIOD_MS = 2000;

async function refresh() {
  // Not location.href: fetch refuses a URL that holds the token.
  const url = location.origin + location.pathname + location.search;
  const response = await fetch(url, { signal: AbortSignal.timeout(30_000) });
  if (!response.ok) throw new Error(response.statusText);
  const next = new DOMParser().parseFromString(await response.text(), "text/html");
  if (!getSelection().isCollapsed || document.querySelector("main :active")) return;

  for (const { id } of document.querySelectorAll("details[open]")) {
    next.getElementById(id)?.setAttribute("open", "");
  }
  const counters = (page) => [...page.querySelectorAll("[data-counter]")];
  const before = new Map(counters(document).map(({ dataset }) => [dataset.counter, dataset.count]));
  for (const { dataset } of counters(next)) {
    const more = dataset.count - (before.get(dataset.counter) ?? 0);
    if (more > 0) dataset.more = more;
  }
  const focusable = () => [...document.querySelectorAll("a, button, summary")];
  const focus = focusable().indexOf(document.activeElement);
  const table = () => document.querySelector("#patterns .card");
  const { scrollLeft } = table();
  document.querySelector("main").replaceWith(next.querySelector("main"));
  table().scrollLeft = scrollLeft;
  focusable()[focus]?.focus({ preventScroll: true });
}

async function keepFresh() {
  const start = performance.now();
  if (!document.hidden) {
    const isLost = await refresh().then(() => false, () => true);
    document.body.classList.toggle("is-lost", isLost);
  }
  // A page that is slow to make is asked for less often.
  setTimeout(keepFresh, Math.min(PERIOD_MS + 10 * (performance.now() - start), 30_000));
}

setTimeout(keepFresh, PERIOD_MS);

document.addEventListener("click", async ({ target }) => {
  if (!target.matches("figure button")) return;
  const text = target.closest("figure").querySelector("pre");
  try {
    await navigator.clipboard.writeText(text.textContent);
    target.textContent = "Copied";
  } catch {
    // Browsers give no clipboard to a plain HTTP page off loopback.
    getSelection().selectAllChildren(text);
    target.textContent = "Selected";
  }
});
