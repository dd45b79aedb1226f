// One task in the conversation: what was asked, its plan and steps, its questions, and how it ended.
import { call, get } from "./api.js";
import { build, button, dialog, h, quiet } from "./dom.js";
import { count, has, t } from "./words.js";

const UPLOADED = /\s*\(Files just uploaded: (.*)\)$/;
const WORTH_RETRYING = ["interrupted", "provider_error", "invalid_reply"];

function bubble(text) {
  const files = UPLOADED.exec(text)?.[1];
  const said = text.replace(UPLOADED, "").replace(/^\/run /, t("runJob"));
  return h("div", { className: "bubble" }, said, files && quiet(t("attached", files.replaceAll("downloads/", ""))));
}

export class Task {
  last = 0; // the number of the latest event that is shown
  thought = "";
  plan = h("ol", { className: "plan" });
  log = h("div");
  options = h("div", { className: "choices" });
  calls = h("details", { className: "calls" }, h("summary", {}, t("calls")), quiet(t("aboutCalls")));
  callCount = 0;

  constructor(id, refresh) {
    Object.assign(this, { id, refresh });
    this.element = h("article", { className: "task" }, this.plan, this.log, this.options, this.calls);
    this.calls.ontoggle = () => this.loadCalls();
  }

  async update() {
    const news = await get(`desk/tasks/${this.id}`, { after: this.last });
    if (!this.state) this.element.prepend(bubble(news.prompt));
    const isAsking = Boolean(news.options);
    if (news.last !== this.last || isAsking !== this.isAsking) {
      const items = news.plan.map(({ state, text }) => h("li", { className: state, title: t(state) }, text));
      this.plan.replaceChildren(...items);
      const choices = (news.options ?? []).map(([value, label]) => button(label, () => this.answer(value)));
      this.options.replaceChildren(...choices);
    }
    Object.assign(this, { isAsking, last: news.last, state: news.state, prompt: news.prompt });
    news.steps.forEach((step) => this.add(step));
    this.steps?.scrollTo(0, this.steps.scrollHeight);
    if (news.reason) this.end(news);
    await this.loadCalls();
  }

  async answer(answer) {
    await call("POST", `tasks/${this.id}/answer`, { answer });
    this.refresh();
  }

  add({ type, text, tool }) {
    if (type === "thought") this.thought = text;
    else if (type === "progress") this.doing = text;
    else if (type === "error") this.steps?.lastChild.append(h("p", { className: "failed" }, t("failedStep", text)));
    else if (type === "action") this.addStep(tool, text);
    else if (type === "notice") this.log.append(h("p", { className: "message" }, text));
    else if (type === "question" || !this.steps) {
      // An answer follows its question. Among the steps, it is only a file that reads like one.
      this.foldSteps();
      this.log.append(type === "answer" ? bubble(text) : h("p", { className: "question" }, text));
    }
  }

  addStep(tool, names) {
    if (!this.steps) {
      this.steps = h("ol", { tabIndex: 0 });
      this.log.append(h("details", { className: "steps", open: true }, h("summary"), this.steps));
    }
    const kind = [tool, tool.split("_")[0]].find((name) => has(`tool ${name}`));
    this.doing = kind ? t(`tool ${kind}`, names) : t("otherTool", tool);
    this.steps.append(h("li", {}, this.doing, this.thought && quiet(this.thought)));
    this.steps.previousSibling.textContent = count(this.steps.children.length, "step");
  }

  foldSteps() {
    if (this.steps) this.steps.parentNode.open = false;
    this.steps = this.doing = null;
  }

  end({ reason, answer, has_sources: hasSources }) {
    this.foldSteps();
    const isJob = this.prompt.startsWith("/run ");
    const advice = t(
      isJob && reason === "error" ? "jobStopped" : has(`ended ${reason}`) ? `ended ${reason}` : "endedEarly",
    );
    const retry = () => call("POST", "tasks", { prompt: this.prompt }).then(this.refresh);
    const ending = h("div", { className: reason === "done" ? "prose" : "prose stopped" });
    if (reason !== "done") ending.append(h("p", {}, h("b", {}, advice)));
    if (isJob && reason === "done") ending.append(h("div", { className: "printed", tabIndex: 0 }, build(answer)));
    else if (reason !== "interrupted") ending.append(build(answer));
    if (WORTH_RETRYING.includes(reason)) ending.append(button(t("retry"), retry, "retry"));
    if (hasSources) ending.append(button(t("answerSources"), () => this.showSources(), "link"));
    this.ending = this.log.appendChild(ending);
  }

  async showSources() {
    const { tree } = await get(`desk/tasks/${this.id}/sources`);
    dialog(t("sources"), h("div", { className: "sources" }, tree.length ? build(tree) : t("noSources")));
  }

  // For the learner. A call mostly repeats an earlier one, so only what it adds is shown.
  async loadCalls() {
    const after = this.callCount;
    const calls = this.calls.open ? await get(`desk/tasks/${this.id}/calls`, { after }) : [];
    for (const { kept, added, reply, tokens } of calls.slice(this.callCount - after)) {
      const part = (role, text) => [h("b", {}, role), h("pre", { tabIndex: 0 }, text)];
      const title = h("summary", {}, t("call", ++this.callCount, tokens));
      const sent = added.flatMap(({ role, content }) => part(role, content));
      const parts = [kept && quiet(t("kept", kept)), ...sent, ...part(t("reply"), reply.content)];
      this.calls.append(h("details", {}, title, parts));
    }
  }
}
