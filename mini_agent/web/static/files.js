// The user's files: looking at one, deciding on those that wait, taking a decision back, saved jobs.
import { call, download, get, session } from "./api.js";
import { $, build, button, dialog, draw, guarded, h, quiet, tell } from "./dom.js";
import { count, language, t } from "./words.js";

const MAX_LISTED = 200;
const otherTabs = new BroadcastChannel("files");
const unticked = new Set(JSON.parse(sessionStorage.unticked ?? "[]")); // versions
const typed = new Map(); // in the jobs' forms, for another try
const told = new Set();
export let held = { paths: [], uploads: [], waiting: [], jobs: [], decisions: [] };

const list = (items) => h("ul", { className: "list" }, items);
const some = (paths) => paths.slice(0, 3).join(", ") + (paths.length > 3 ? ", …" : "");
const name = (path, tab) => button(path, () => view(path, tab), "link name");
const here = (word) => `${word} ${session.isDemo ? "serve" : session.shell}`; // only `web` has the user's folder

export async function loadFiles() {
  const known = new Set(held.paths);
  held = await get("desk/files");
  const moved = held.paths.filter((path) => known.size && !known.has(path) && /\(earlier( \d+)?\)/.test(path));
  if (moved.length) tell(t("moved", some(moved)), "");
  for (const notice of held.notices.filter((each) => !told.has(each))) {
    told.add(notice);
    tell(notice, "");
  }
  const latest = held.decisions.filter((each) => each.is_since_last_task && held.decisions[0].at - each.at < 1);
  draw("review", [held.waiting, latest], () => [held.waiting.length ? reviewCard() : list(latest.map(decision))]);
}

otherTabs.onmessage = () => loadFiles().catch(() => {});

async function change(method, path, body) {
  try {
    const outcome = (await call(method, path, body)) ?? {};
    outcome.failed?.forEach((line) => tell(line));
    if (outcome.stayed?.length) tell(t("stayed", some(outcome.stayed)), "");
  } finally {
    await loadFiles();
    otherTabs.postMessage("changed");
  }
}

export const removeUpload = (path) => change("DELETE", `desk/files?${new URLSearchParams({ path })}`);

function reviewCard() {
  const { waiting } = held;
  const decide = (accept) => async () => {
    const versions = (files) => Object.fromEntries(files.map((file) => [file.path, file.version]));
    const discard = waiting.filter((file) => !accept().includes(file));
    await change("POST", "desk/decisions", { accept: versions(accept()), discard: versions(discard) });
    $("review").focus(); // and not its Undo, which a second Enter would press
  };
  const ticked = () => waiting.filter((file) => !unticked.has(file.version));
  const accept = button("", decide(ticked), "primary");
  const relabel = () => {
    const taken = ticked().length;
    const word = taken < waiting.length ? "acceptSome" : "accept";
    accept.textContent = t(word, count(taken, "file"), waiting.length - taken);
    accept.disabled = !taken;
  };
  const row = ({ path, version, is_new: isNew, standing, notes }) => {
    const tick = h("input", { type: "checkbox", checked: !unticked.has(version), ariaLabel: path });
    tick.onchange = () => {
      unticked[tick.checked ? "delete" : "add"](version);
      sessionStorage.unticked = JSON.stringify([...unticked]);
      relabel();
    };
    const level = standing && button(t(standing), () => view(path, "sources"), `level ${standing}`);
    const about = h("span", { className: "quiet" }, t(isNew ? "isNew" : "isChanged"));
    const warnings = notes.map((note) => h("p", { className: "message warning" }, note));
    const save = button(t("download"), () => download(path), "link");
    return h("li", {}, tick, name(path, isNew ? "preview" : "changes"), about, level, save, warnings);
  };
  relabel();
  const choices = h(
    "fieldset",
    { className: "choices" },
    accept,
    button(
      t("discardAll"),
      decide(() => []),
    ),
  );
  const title = h("h2", {}, t("reviewTitle", count(waiting.length, "file")));
  return h("div", { className: "card" }, title, quiet(t(here("review"))), list(waiting.map(row)), choices);
}

function decision({ id, kind, at, paths, is_undone: isUndone }) {
  const when = new Date(at * 1000).toLocaleString(language, { dateStyle: "short", timeStyle: "short" });
  const undo = async ({ target }) => {
    target.closest("dialog")?.close();
    await change("POST", `desk/decisions/${id}/undo`);
    scrollTo(0, document.body.scrollHeight);
  };
  const said = h("span", { className: "name" }, t(kind === "accepted" ? here(kind) : kind, some(paths)), quiet(when));
  return h("li", {}, said, !isUndone && button(t(kind === "accepted" ? "undo" : "bringBack"), undo));
}

export async function showHistory() {
  await loadFiles();
  const rows = held.decisions.map(decision);
  dialog(t("history"), quiet(t(rows.length ? "aboutHistory" : "noHistory")), list(rows));
}

function view(path, first = "preview") {
  const isChanged = held.waiting.some((file) => file.path === path && !file.is_new);
  const [panel, pager] = [h("div", { tabIndex: 0 }), h("div", { className: "row pager" })];
  const names = ["preview", isChanged && "changes", "sources"].filter(Boolean);
  const tabs = names.map((tab) => h("button", { onclick: () => show(tab) }, t(tab)));
  let [latest, page] = [null, 1];
  const turn = (word, by) => h("button", { onclick: () => show("preview", page + by) }, t(word));
  const [back, place, forward] = [turn("previous", -1), h("span"), turn("next", 1)];
  const zoom = h("button", { onclick: () => (zoom.ariaPressed = box.classList.toggle("zoomed")) }, t("zoom"));

  async function show(tab, wanted = page) {
    tabs.forEach((each, n) => (each.ariaPressed = names[n] === tab));
    Object.assign(panel, { className: `panel ${tab}`, ariaBusy: true }).replaceChildren(quiet(t("loading")));
    const request = (latest = get(`desk/${tab}`, { path, page: (page = wanted) }));
    const { tree, count: pages = 1, message } = await request.catch((error) => error);
    if (request !== latest) return;
    const nothing = message ? t("cannotShow", message) : t(tab === "sources" ? "noSources" : "noOriginal");
    Object.assign(panel, { ariaBusy: false }).replaceChildren(tree?.length ? build(tree) : quiet(nothing));
    zoom.hidden = !panel.querySelector("img");
    [pager.hidden, back.disabled, forward.disabled] = [pages < 2 && zoom.hidden, page < 2, page >= pages];
    place.textContent = `${page} / ${pages}`;
  }
  Object.assign(pager, { hidden: true }).append(back, place, forward, zoom);
  const save = button(t("download"), () => download(path), "link");
  const box = dialog(path, h("div", { className: "row tabs" }, tabs, save), pager, panel);
  show(first);
}

export async function showFiles() {
  await loadFiles();
  const [search, found] = [h("input", { type: "search", placeholder: t("search"), ariaLabel: t("search") }), h("div")];
  const row = (path) => {
    const isUpload = held.uploads.includes(path) && !held.waiting.some((file) => file.path === path);
    const note = isUpload && session.shell === "web" && h("span", { className: "quiet" }, t("notInFolder"));
    return h("li", {}, name(path), note, isUpload && button(t("remove", ""), () => removeUpload(path).then(filter)));
  };
  const filter = () => {
    const paths = held.paths.filter((path) => path.toLowerCase().includes(search.value.toLowerCase()));
    const more = paths.length > MAX_LISTED ? t("narrow", MAX_LISTED, paths.length) : count(paths.length, "file");
    found.replaceChildren(quiet(held.paths.length ? more : t("noFiles")), list(paths.slice(0, MAX_LISTED).map(row)));
  };
  search.oninput = filter;
  filter();
  dialog(t("files"), search, found);
}

export async function showJobs(submit, added) {
  await loadFiles();
  const quoted = (word) => (/[\s'"\\]/.test(word) ? `'${word.replaceAll("'", `'\\''`)}'` : word);
  const form = ({ path, about, values, files }) => {
    const inputs = Object.entries(values).map(([name, required]) => {
      const namesake = added.find((file) => file.split("/").pop().startsWith(`${name}.`));
      const input = h("input", { name, required, value: namesake ?? typed.get(path + name) ?? "" });
      input.oninput = () => typed.set(path + name, input.value);
      input.setAttribute("list", "paths");
      return input;
    });
    const onsubmit = guarded(async () => {
      const given = inputs.filter((input) => input.value).map((input) => `${input.name}=${input.value.trim()}`);
      await submit(["/run", ...[path, ...given].map(quoted)].join(" "));
      box.close();
    });
    const fields = inputs.map((input) => h("label", { className: "field" }, input.name, input));
    const named = files.length && h("p", { className: "message" }, t("namesFiles", files.join(", ")));
    const run = h("button", { className: "primary" }, t("run"));
    return h("form", { className: "card", onsubmit }, h("h3", {}, path), quiet(about), named, fields, run);
  };
  const folders = held.paths.map((path) => path.replace(/\/[^/]*$/, ""));
  const offered = h(
    "datalist",
    { id: "paths" },
    [...new Set([...added, ...folders, ...held.paths])].map((path) => new Option(path)),
  );
  const box = dialog(t("jobs"), quiet(t(held.jobs.length ? "aboutJobs" : "noJobs")), offered, ...held.jobs.map(form));
}
