// Getting in: a colleague's key, the owner's model, the demo, and how the page looks.
import { call, get, session, signIn } from "./api.js";
import { button, dialog, field, guarded, h, quiet, tell } from "./dom.js";
import { has, language, t } from "./words.js";

const PROVIDERS = [
  // name, provider, a model to start with, and an address if it is not the usual one
  ["OpenAI", "openai", "gpt-6-luna"],
  ["Anthropic", "anthropic", "claude-sonnet-5-5"],
  ["Google Gemini", "gemini", "gemini-3.8-flash"],
  ["DeepSeek", "deepseek", "deepseek-flash"],
  ["Qwen", "qwen", "qwen3.8-flash"],
  ["通义千问（中国大陆）", "qwen", "qwen3.8-flash", "https://dashscope.aliyuncs.com/compatible-mode/v1"],
  ["Kimi", "kimi", "kimi-k3"],
  ["Kimi（中国大陆）", "kimi", "kimi-k3", "https://api.moonshot.cn/v1"],
  ["GLM", "glm", "glm-5.3"],
  ["智谱 GLM（中国大陆）", "glm", "glm-5.3", "https://open.bigmodel.cn/api/paas/v4"],
  ["OpenRouter", "openrouter", "openai/gpt-6.2-sol"],
  ["Ollama", "ollama", "qwen3:8b"],
  [t("otherProvider"), "openai", ""],
];

const secret = () => h("input", { type: "password", autocomplete: "off" });

function select(labels, chosen) {
  const options = Object.entries(labels).map(([value, label]) => new Option(label, value, false, value === chosen));
  return h("select", {}, options);
}

function form(work, word, ...fields) {
  const submit = h("button", { className: "primary" }, t(word));
  return h("form", { onsubmit: guarded(work) }, fields, h("div", { role: "alert" }), submit);
}

export function setDemo(isOn) {
  sessionStorage.demo = isOn ? "yes" : "";
  sessionStorage.draft = "";
  location.reload();
}

export function signInForm() {
  if (session.shell === "web") return [h("h2", {}, t("needsLink")), quiet(t("aboutLink"))];
  const [key, stays] = [secret(), h("input", { type: "checkbox" })];
  const enter = () =>
    signIn(key.value.trim(), stays.checked ? localStorage : sessionStorage).then(() => location.reload());
  const fields = [field("yourKey", key), h("label", { className: "switch" }, stays, t("stay"))];
  return [h("h2", {}, t("signIn")), quiet(t("aboutKey")), form(enter, "signIn", ...fields)];
}

// It starts from what is saved, or a renewed key for a company's address would go to the public one.
export function modelForm(saved = "", savedAddress = "") {
  const [, savedProvider = language === "zh" ? "deepseek" : "openai", savedModel] = /^(\w+):(.*)/.exec(saved) ?? [];
  const place = PROVIDERS[savedAddress ? "findLastIndex" : "findIndex"]((each) => each[1] === savedProvider);
  const names = PROVIDERS.map(([name]) => name);
  const provider = select(names, String(place));
  const [key, model, address] = [secret(), h("input", { required: true }), h("input", { type: "url" })];
  const fill = () => ([, , model.value, address.value = ""] = PROVIDERS[provider.value]);
  provider.onchange = () => PROVIDERS[provider.value][2] && fill(); // "another" keeps what was typed
  if (savedModel) [model.value, address.value] = [savedModel, savedAddress];
  else fill();
  const connect = async () => {
    const choice = { provider: PROVIDERS[provider.value][1], model: model.value, key: key.value };
    if (!key.value.trim() && choice.provider !== "ollama" && !address.value) return tell(t("needsKey"));
    if (!PROVIDERS[provider.value][2] && !address.value) return tell(t("needsAddress"));
    const { problem, detail } = await call("PUT", "setup", { ...choice, base_url: address.value });
    if (problem) return tell(has(`problem ${problem}`) ? t(`problem ${problem}`) : t("problem other", detail));
    sessionStorage.news = t("connected", model.value);
    setDemo(false);
  };
  const fields = [
    field("provider", provider),
    field("modelName", model),
    field("address", address),
    field("apiKey", key),
  ];
  return form(connect, "connect", ...fields, quiet(t("aboutSecret")));
}

export function demoOffer() {
  const start = button(t("tryDemo"), () => setDemo(true));
  return h("p", { className: "offer" }, start, quiet(t("aboutDemo")));
}

export function applyLooks() {
  document.documentElement.style.colorScheme = localStorage.theme || "";
  document.body.classList.toggle("shows-calls", Boolean(localStorage.showsCalls));
}

function keep(name, value) {
  localStorage.setItem(name, value);
  applyLooks();
  if (name === "language") location.reload();
}

function signOut() {
  localStorage.removeItem("token");
  sessionStorage.clear();
  location.reload();
}

export async function showSettings(desk) {
  const languages = select({ en: "English", zh: "简体中文" }, language);
  languages.onchange = () => keep("language", languages.value);
  const themes = select({ "": t("system"), light: t("light"), dark: t("dark") }, localStorage.theme);
  themes.onchange = () => keep("theme", themes.value);
  const calls = h("input", { type: "checkbox", role: "switch", checked: Boolean(localStorage.showsCalls) });
  calls.onchange = () => keep("showsCalls", calls.checked ? "yes" : "");
  const parts = [field("language", languages), field("theme", themes)];
  parts.push(h("label", { className: "switch" }, calls, t("showCalls")));
  if (desk && session.shell === "serve") {
    parts.push(button(t("signOut"), signOut));
  } else if (desk && !session.isDemo && desk.model !== "you") {
    const { is_fixed: isFixed, base_url: address } = await get("setup");
    const change = isFixed ? quiet(t("isFixed")) : modelForm(desk.model, address);
    parts.push(h("h3", {}, t("modelIs", desk.model)), change, demoOffer());
  }
  dialog(t("settings"), ...parts);
}
