// This runs in each page before the page's own scripts. It tells settle.go how the page stands, and writes the page out.
(() => {
  const { setTimeout, setInterval, clearTimeout } = window;
  const now = performance.now.bind(performance);
  const path = location.pathname;

  // The page's timers by id. Each has the time at which it is due, or Infinity if it repeats.
  const timers = new Map();
  // How long the page's requests have waited for a host's turn, in milliseconds.
  let held = 0;
  // A timer of at least this length may be the page's own limit for a request. Such a timer is put off
  // by the time that was held, so that the page does not take our wait for a site that is down.
  const long = 500;

  window.setTimeout = (run, delay, ...args) => {
    if (typeof run !== "function") return setTimeout(run, delay);
    const timer = { due: now() + (+delay || 0), held };
    const fire = () => {
      const owed = delay >= long ? held - timer.held : 0;
      if (owed > 0) {
        Object.assign(timer, { due: now() + owed, held, again: setTimeout(fire, owed) });
      } else {
        timers.delete(id);
        run.apply(window, args);
      }
    };
    const id = setTimeout(fire, delay);
    timers.set(id, timer);
    return id;
  };
  // An interval skips its ticks while requests are held, or a page that polls would fill the host's line.
  window.setInterval = (run, delay, ...args) => {
    if (typeof run !== "function") return setInterval(run, delay);
    let seen = held;
    const id = setInterval(() => {
      const skip = held - seen > delay / 2;
      seen = held;
      if (!skip) run.apply(window, args);
    }, delay);
    timers.set(id, { due: Infinity });
    return id;
  };
  window.clearTimeout = window.clearInterval = (id) => {
    clearTimeout(timers.get(id)?.again);
    clearTimeout(id);
    timers.delete(id);
  };
  AbortSignal.timeout = (delay) => {
    const controller = new AbortController();
    const id = window.setTimeout(() => controller.abort(new DOMException("signal timed out", "TimeoutError")), delay);
    timers.get(id).due = Infinity;
    return controller.signal;
  };
  Object.defineProperty(XMLHttpRequest.prototype, "timeout", { get: () => 0, set() {} });

  // A change may leave the number of nodes and letters as it was, as when "0.00" becomes "9.99".
  let edits = 0;
  const editWatch = new MutationObserver(() => edits++);

  // survey returns the document and its open shadow roots, and counts their nodes and text.
  const survey = () => {
    const found = { roots: [document], nodes: 0, text: 0 };
    for (const root of found.roots) {
      editWatch.observe(root, { subtree: true, childList: true, characterData: true });
      const walker = document.createTreeWalker(root, NodeFilter.SHOW_ELEMENT | NodeFilter.SHOW_TEXT);
      while (walker.nextNode()) {
        const node = walker.currentNode;
        found.nodes++;
        if (node.nodeType === Node.TEXT_NODE) found.text += node.length;
        else if (node.shadowRoot) found.roots.push(node.shadowRoot);
      }
    }
    return found;
  };

  // flatten copies a node as it is shown: a shadow root in place of its host's children, and those in their slots.
  // The copy belongs to an inert document, where it runs and loads nothing.
  const flatten = (node, inert) => {
    if (node instanceof HTMLSlotElement && node.getRootNode() !== document) {
      const assigned = node.assignedNodes();
      return [...(assigned.length ? assigned : node.childNodes)].flatMap((child) => flatten(child, inert));
    }
    if (node.localName === "noscript") return []; // it is not shown where scripts run
    const copy = inert.importNode(node, node.localName === "template");
    for (const child of (node.shadowRoot ?? node).childNodes) {
      for (const part of flatten(child, inert)) copy.appendChild(part);
    }
    return [copy];
  };

  const look = (heldSoFar, soon, selector) => {
    held = heldSoFar;
    const { roots, nodes, text } = survey();
    return {
      loaded: document.readyState === "complete",
      nodes: +nodes,
      text: +text,
      edits,
      due: [...timers.values()].some((timer) => timer.due < now() + soon) === true,
      timers: timers.size > 0,
      matched: selector !== "" && roots.some((root) => root.querySelector(selector)) === true,
    };
  };

  const element = (inert, name, attribute, value) => {
    const made = inert.createElement(name);
    made.setAttribute(attribute, value);
    return made;
  };

  const read = (limit) => {
    if (!location.protocol.startsWith("http")) throw "it has left the web";
    const inert = document.implementation.createHTMLDocument("");
    const [root] = flatten(document.documentElement, inert);
    const head = root.querySelector("head") ?? root;
    // Links are relative to the address that a script may have given the page.
    if (location.pathname !== path && !root.querySelector("base[href]")) head.prepend(element(inert, "base", "href", location.origin + location.pathname));
    root.querySelectorAll("meta[charset], meta[http-equiv=content-type i]").forEach((meta) => meta.remove());
    head.prepend(element(inert, "meta", "charset", "utf-8"));
    const html = "<!DOCTYPE html>\n" + (document.contentType === "text/html" ? root.outerHTML : new XMLSerializer().serializeToString(root));
    if (html.length > limit) throw `it is over ${limit >> 20} million characters`;
    return { url: location.href, html };
  };

  Object.defineProperty(window, "__collycrawl", { value: Object.freeze({ look, read }) });
})();
