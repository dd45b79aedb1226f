// Building the page. Text only ever becomes a text node, so nothing in a file or a reply can run.
import { t } from "./words.js";

export const $ = (id) => document.getElementById(id);

export function h(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children.flat().filter(Boolean));
  return element;
}

export const quiet = (text) => h("p", { className: "quiet" }, text);
export const field = (word, input) => h("label", { className: "field" }, t(word), input);

// The server's [tag, attributes, ...children].
export function build(tree, unfolded = new Set()) {
  if (typeof tree === "string") return tree;
  const [tag, { class: className = "", ...properties }, ...children] = tree;
  const element = h(
    tag,
    { className, ...properties },
    children.map((child) => build(child, unfolded)),
  );
  if ("open" in properties) {
    element.open = !unfolded.has(element.textContent); // many figures have the same files behind them
    unfolded.add(element.textContent);
  }
  return element;
}

// Draws a part again only if what it shows has changed, so that typing and focus survive.
export function draw(id, state, parts) {
  const shown = JSON.stringify(state);
  if ($(id).shown !== shown) $(id).replaceChildren(...parts().filter(Boolean));
  $(id).shown = shown;
}

// A handler that ignores a second press while it works, and says why if it fails.
export function guarded(work) {
  let isBusy = false;
  return async (event) => {
    event.preventDefault();
    if (isBusy) return;
    const control = event.submitter ?? event.currentTarget;
    isBusy = control.ariaBusy = true;
    messages().replaceChildren();
    await Promise.resolve(event)
      .then(work)
      .catch((error) => tell(error.message));
    isBusy = control.ariaBusy = false;
  };
}

export function button(label, work, className = "") {
  return h("button", { type: "button", className, onclick: guarded(work) }, label);
}

export function cross(label, work) {
  return Object.assign(button("×", work, "cross"), { ariaLabel: label, title: label });
}

const messages = () =>
  [...document.querySelectorAll(":is(dialog[open], #gate:not([hidden])) [role=alert]")].pop() ?? $("messages");

export function tell(text, kind = "warning") {
  const line = h("p", { className: `message ${kind}` }, h("span", {}, text));
  line.append(cross(t("close"), () => line.remove()));
  messages().append(line);
}

export function dialog(title, ...children) {
  const box = h("dialog", { ariaLabel: title });
  box.append(
    h(
      "div",
      { className: "row" },
      h("h2", {}, title),
      cross(t("close"), () => box.close()),
    ),
    h("div", { role: "alert" }),
    ...children.filter(Boolean),
  );
  box.onclose = () => box.remove();
  document.body.append(box);
  box.showModal();
  return box;
}
