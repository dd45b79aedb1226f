// The page keeps nothing that matters: it asks the server how things stand, again and again.
// So a reload, a second tab and a lost connection all come to the same thing.
import { call, get, session, takeToken } from "./api.js";
import { $, button, cross, dialog, draw, guarded, h, quiet, tell } from "./dom.js";
import { held, loadFiles, removeUpload, showFiles, showHistory, showJobs } from "./files.js";
import { applyLooks, demoOffer, modelForm, setDemo, showSettings, signInForm } from "./settings.js";
import { Task } from "./task.js";
import { count, language, t } from "./words.js";

const MAX_FILE = 100 * 1024 ** 2;
const tasks = new Map();
let desk = null; // the server's latest word
let demo = null; // its task, and the answer to its question
let uploading = Promise.resolve();
let filesAreStale = true;
let wake = () => {};

const refresh = () => wake();
const open = () => [...tasks.values()].filter((task) => task.state !== "ended");
const asking = () => open().find((task) => task.isAsking);

function refreshFiles() {
  filesAreStale = true;
  wake();
}

async function look() {
  desk = await get("desk");
  if (desk.language && desk.language !== sessionStorage.language && !session.isDemo) {
    sessionStorage.language = desk.language; // --lang, which counts until the user chooses
    if (desk.language !== language) location.reload();
  }
  if (session.isDemo) demo ??= (await get("setup")).demo;
  const height = document.body.scrollHeight;
  const wasAtEnd = scrollY + innerHeight > height - 80;
  for (const id of [...tasks.keys()].filter((each) => !desk.tasks.includes(each))) {
    tasks.get(id).element.remove();
    tasks.delete(id);
  }
  for (const id of desk.tasks.filter((each) => !tasks.has(each))) {
    tasks.set(id, new Task(id, refresh));
    $("thread").append(tasks.get(id).element);
  }
  const wasOpen = open().length;
  for (const task of open()) {
    await task.update();
    filesAreStale ||= task.state === "ended";
  }
  show();
  if (filesAreStale) {
    filesAreStale = false;
    await loadFiles().catch((error) => (error.status ? tell(error.message) : (filesAreStale = true)));
    show();
  }
  if (!wasAtEnd || !tasks.size || document.body.scrollHeight === height) return;
  const { ending } = tasks.get(desk.tasks.at(-1));
  if (ending && wasOpen)
    ending.scrollIntoView(); // the answer is to be read before its files are accepted
  else if (!ending) scrollTo(0, document.body.scrollHeight);
}

function show() {
  const [needsModel, [current], question] = [desk.model === "you", open(), asking()];
  document.body.classList.add("is-signed");
  document.title = question ? `${t("waitsForYou")} · mini-agent` : "mini-agent";
  $("place").textContent = $("place").title = demo ? t("demo") : desk.folder;
  $("gate").hidden = !needsModel;
  draw("gate", needsModel, () => [h("h2", {}, t("setUp")), quiet(t("aboutSetUp")), modelForm(), demoOffer()]);
  $("empty").hidden = needsModel || tasks.size > 0;
  draw("empty", held.paths.length, () => [
    h("h2", {}, t("welcome")),
    quiet(demo ? t("demoStart") : t("howToStart")),
    !demo && h("p", { className: "example" }, t("example")),
    held.paths.length && button(t("hasFiles", count(held.paths.length, "file")), showFiles, "link"),
  ]);
  $("scripted").hidden = desk.model !== "script";
  draw("scripted", Boolean(demo), () => [t("scripted"), demo && button(t("leaveDemo"), () => setDemo(false), "link")]);
  draw("uploads", desk.uploads, () => desk.uploads.map(chip));
  $("review").hidden = Boolean(current);
  $("new").hidden = !tasks.size || Boolean(current);
  $("composer").hidden = needsModel && !current;
  $("stop").hidden = !current;
  $("attach").hidden = $("text").readOnly = Boolean(demo);
  const next = demo ? "demoOnly" : "followUp";
  $("text").placeholder = $("text").ariaLabel = t(question ? "yourAnswer" : tasks.size ? next : "yourTask");
  if (demo) $("text").value = question ? demo[1] : tasks.size ? "" : demo[0];
  if (!$("status").isUploading) $("status").textContent = status(current);
  $("status").ariaBusy = Boolean(current) && !question;
}

function status(task) {
  if (!task) return "";
  return task.isAsking ? t("waitsForYou") : task.state === "waiting" ? t("queued") : (task.doing ?? t("working"));
}

function chip(path) {
  return h(
    "li",
    {},
    path.split("/").pop(),
    cross(t("remove", path), () => removeUpload(path).then(refresh)),
  );
}

function showSignIn() {
  desk = null;
  document.body.classList.remove("is-signed");
  $("composer").hidden = $("empty").hidden = true;
  $("gate").hidden = false;
  draw("gate", "sign in", signInForm);
}

async function submit(prompt) {
  await call("POST", "tasks", { prompt });
  scrollTo(0, document.body.scrollHeight);
  refresh();
}

async function send() {
  const failed = await uploading; // a report from only some of the files would look right
  uploading = Promise.resolve();
  const text = $("text").value.trim();
  if (failed) return tell(t("missingFiles", failed));
  if (!text) return $("text").focus();
  await (asking() ? asking().answer(text) : submit(text));
  $("text").value = sessionStorage.draft = "";
}

async function upload(files, failedBefore) {
  let failed = failedBefore;
  $("status").isUploading = true;
  for (const [n, file] of files.entries()) {
    $("status").textContent = t("uploading", n + 1, files.length);
    const form = new FormData();
    form.append("file", file);
    try {
      if (file.size > MAX_FILE) throw new Error(t("tooLarge"));
      await file
        .slice(0, 1)
        .arrayBuffer()
        .catch(() => Promise.reject(new Error(t("isFolder"))));
      await call("POST", "files", form);
    } catch (error) {
      tell(t("notAdded", file.name, error.message));
      failed = failed ? `${failed}, ${file.name}` : file.name;
    }
  }
  $("status").isUploading = false;
  refreshFiles();
  return failed;
}

function add(files) {
  if (files.length && !$("composer").hidden && !demo) uploading = uploading.then((failed) => upload(files, failed));
}

function listen() {
  $("composer").onsubmit = guarded(send);
  $("text").oninput = () => (sessionStorage.draft = $("text").value);
  $("text").onkeydown = (event) => {
    const isComposing = event.isComposing || event.keyCode === 229; // Safari says only the second
    if (event.key !== "Enter" || event.shiftKey || isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    $("send").click();
  };
  $("attach").onclick = () => $("picker").click();
  $("picker").onchange = ({ target }) => {
    add([...target.files]);
    target.value = ""; // so that the same file can be chosen again
  };
  document.ondragover = (event) => event.preventDefault();
  document.ondrop = (event) => {
    if (event.dataTransfer.files.length) event.preventDefault(); // or the browser would open it
    add([...event.dataTransfer.files]);
  };
  $("stop").onclick = guarded(async () => {
    for (const task of open().reverse()) await call("DELETE", `tasks/${task.id}`);
    refresh();
  });
  $("new").onclick = () => {
    const clear = () =>
      call("DELETE", "desk")
        .then(() => box.close())
        .then(refresh);
    const box = dialog(t("newConversation"), h("p", {}, t("aboutNew")), button(t("newConversation"), clear, "primary"));
  };
  $("files").onclick = guarded(showFiles);
  $("jobs").onclick = guarded(() => showJobs(submit, desk.uploads));
  $("history").onclick = guarded(showHistory);
  $("settings").onclick = guarded(() => showSettings(desk));
  window.onfocus = refreshFiles; // they may have changed the folder meanwhile
}

document.documentElement.lang = language === "zh" ? "zh-CN" : "en";
for (const element of document.querySelectorAll("[data-word]")) element.textContent = t(element.dataset.word);
$("text").value = sessionStorage.draft ?? "";
if (sessionStorage.news) tell(sessionStorage.news, "");
sessionStorage.news = "";
applyLooks();
listen();
await takeToken();
for (;;) {
  const woken = new Promise((resolve) => (wake = resolve));
  const failure = await look().catch((error) => error);
  $("offline").hidden = !failure || failure.status === 401;
  if (failure?.status === 401) showSignIn();
  else if (failure) $("status").ariaBusy = false;
  setTimeout(wake, open().length && !failure ? 600 : 2000);
  await woken;
}
