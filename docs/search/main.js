// Stands in for the theme's search, which needs a server and cannot find a flag or a dotted name.
(() => {
  const results = document.getElementById("mkdocs-search-results");
  if (!results) return;
  const input = document.getElementById("mkdocs-search-query");
  const MOST = 40, AROUND = 110;

  function element(tag, text, ...children) {
    const node = document.createElement(tag);
    node.append(text, ...children);
    return node;
  }

  function worth(section, query, words) {
    const [title, name, text] = [section.title, section.location, section.text].map((s) => s.toLowerCase());
    if (!words.every((word) => `${title} ${name} ${text}`.includes(word))) return 0;
    const isItsName = name.endsWith("." + query) || name.endsWith("#" + query) || title === query;
    return 1 + 8 * isItsName + 4 * title.includes(query) + 2 * text.includes(query);
  }

  function entry(section, word) {
    const [page, anchor] = section.location.split("#");
    const link = element("a", page === "api.html" && anchor?.includes(".") ? anchor : section.title);
    link.href = section.location;
    const from = Math.max(section.text.toLowerCase().indexOf(word) - AROUND, 0);
    const excerpt = (from ? "…" : "") + section.text.slice(from, from + 3 * AROUND);
    return element("article", element("h3", link), element("p", `${page}: ${excerpt}`));
  }

  function search() {
    const query = input.value.trim().toLowerCase().replace(/\(\)$/, ""), words = query.split(/\s+/);
    const found = SECTIONS.map((section) => [query && worth(section, query, words), section])
      .filter(([score]) => score).sort((a, b) => b[0] - a[0]).slice(0, MOST);
    const nothing = element("p", query ? "No page has all of those words." : "Type a word, a flag or a name.");
    results.replaceChildren(...(found.length ? found.map(([, section]) => entry(section, words[0])) : [nothing]));
  }

  // A page that is opened from disk may load a script, but may not fetch a file.
  const index = document.createElement("script");
  index.src = "search/sections.js";
  index.onload = () => {
    input.value = new URLSearchParams(location.search).get("q") ?? "";
    input.oninput = search;
    search();
  };
  document.head.append(index);
})();
