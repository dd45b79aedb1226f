// Calls to the server. Each carries the key, which no other site can make a browser add.
import { language, t } from "./words.js";

export const session = { shell: "", isDemo: Boolean(sessionStorage.demo) };

export class Failure extends Error {
  constructor(status, message) {
    super(message);
    this.status = status; // 0: the server did not answer
  }
}

async function send(method, path, body, key = sessionStorage.token ?? localStorage.token) {
  const headers = { Authorization: `Bearer ${key}`.replace(/[^ -~]/g, "?"), "X-Language": language };
  if (session.isDemo) headers["X-Demo"] = "yes";
  if (body && !(body instanceof FormData)) {
    headers["Content-Type"] = "application/json";
    body = JSON.stringify(body);
  }
  const reply = await fetch(path, { method, headers, body }).catch(() => null);
  if (!reply || [502, 503, 504].includes(reply.status)) throw new Failure(0, t("notSent"));
  session.shell = reply.headers.get("X-Shell");
  if (reply.ok) return reply;
  const { detail } = await reply.json().catch(() => ({}));
  const ours = { 401: "wrongKey", 409: "questionClosed", 413: "tooLarge", 429: "tooMany" };
  throw new Failure(reply.status, ours[reply.status] ? t(ours[reply.status]) : detail);
}

export async function call(method, path, body) {
  const reply = await send(method, path, body);
  return reply.status === 204 ? null : reply.json();
}

export const get = (path, query = {}) => call("GET", `${path}?${new URLSearchParams(query)}`);

export async function download(path) {
  const reply = await send("GET", `files/${path.split("/").map(encodeURIComponent).join("/")}`);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(await reply.blob()); // its type is one that no browser runs
  link.download = path.split("/").pop();
  link.click();
  setTimeout(URL.revokeObjectURL, 60_000, link.href);
}

export async function signIn(key, storage) {
  await send("GET", "desk", null, key);
  storage.setItem("token", key);
}

// Only `web` signs in by a link. On a server, a colleague's link would put your files in their account.
export async function takeToken() {
  const token = new URLSearchParams(location.search).get("token");
  history.replaceState(null, "", location.pathname);
  if (token && (await send("GET", "desk", null, token).catch(() => null)) && session.shell === "web") {
    localStorage.setItem("token", token);
  }
}
