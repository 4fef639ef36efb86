// The webhooks of one tenant, or those that get every tenant's events.
import { h } from "../shared/dom.js";
import { count } from "../shared/format.js";
import { ask, labelled, showToCopy, textInput } from "./dialogs.js";
import { scopeTabs, scopedTenant } from "./links.js";
import { facts, listRow, pagedList } from "./list.js";
import { chip, heading, time } from "./parts.js";
import { call, page, tenantPath } from "./session.js";
import { refreshStatus } from "./status.js";

/**
 * @typedef {object} Webhook
 * @property {string} id
 * @property {string} url
 * @property {string[]} types
 * @property {boolean} enabled
 * @property {boolean} held
 * @property {number} backlog
 * @property {number} failed
 * @property {string | null} last_success_at
 * @property {{at: string, detail: string} | null} last_error
 */

/** @param {{secret: string}} webhook */
function showSecret({ secret }) {
  const help = "Your handler checks each signature with it. It is shown only this once.";
  return showToCopy({ title: "The webhook's secret", label: "Secret", value: secret, help });
}

/**
 * @param {string} path of the webhook, or of the list for a new one
 * @param {Webhook} [webhook]
 */
async function edit(path, webhook) {
  const url = textInput({ type: "url", required: true, value: webhook?.url });
  const types = textInput({ value: webhook?.types.join(", ") });
  const help = "Such as file.*, entry.created. Leave it empty for all.";
  const body = [labelled("URL", url), labelled("Event types", types, help)];
  const title = webhook ? "Change the webhook" : "New webhook";
  const saved = await ask({ title, body, action: "Save" }, () => {
    const wanted = types.value.split(/[\s,]+/).filter(Boolean);
    const terms = { url: url.value, types: wanted.length > 0 ? wanted : null };
    return call(webhook ? "PATCH" : "POST", path, terms);
  });
  if (saved.secret) await showSecret(saved);
  return saved && "Saved.";
}

/**
 * What can be done with a webhook, by the text of its button.
 * @param {string} path
 * @param {Webhook} webhook
 * @returns {Record<string, false | (() => Promise<string | false>)>}
 */
function actionsOf(path, webhook) {
  const { url, enabled, held, failed, backlog } = webhook;
  const renewal = ["For a day, each request carries the old secret's signature too."];
  const loss = [`${url} gets no more events. Its backlog of ${count(backlog, "event")} goes too.`];
  const resumption = ["This deployment was restored from a backup. Every held webhook begins to send."];
  return {
    async Test() {
      const { delivered, status, error } = await call("POST", `${path}/test`);
      if (!delivered) throw new Error(`The test event was not delivered. ${error}`);
      return `The test event was delivered. The answer was ${status}.`;
    },
    "Send again":
      (failed > 0 || backlog > 0) &&
      (async () => `Queued ${count((await call("POST", `${path}/replay`)).queued, "event")} again.`),
    Resume:
      held &&
      (async () => {
        const resume = () => call("POST", "v1/admin/resume-webhooks").then(refreshStatus);
        const question = { title: "Resume all webhooks?", body: resumption, action: "Resume" };
        return (await ask(question, resume)) && "Resumed.";
      }),
    async [enabled ? "Switch off" : "Switch on"]() {
      await call("PATCH", path, { enabled: !enabled });
      return enabled ? "Switched off. Its events wait." : "Switched on.";
    },
    Change: () => edit(path, webhook),
    async "New secret"() {
      const question = { title: "Make a new secret?", body: renewal, action: "Make it" };
      const renewed = await ask(question, () => call("POST", `${path}/secret`));
      if (renewed) await showSecret(renewed);
      return renewed && "It is made.";
    },
    async Delete() {
      const question = { title: "Delete the webhook?", body: loss, action: "Delete", danger: true };
      return (await ask(question, () => call("DELETE", path))) && "Deleted.";
    },
  };
}

/** @param {Webhook} webhook */
function stateChip({ enabled, held, failed, last_error: error, last_success_at: success }) {
  if (held) return chip("Held", "bad");
  if (!enabled) return chip("Off");
  return failed > 0 || (error && error.at > (success ?? "")) ? chip("Failing", "bad") : chip("On", "good");
}

/** @param {import("./route.js").Route} route */
export async function webhooksScreen(route) {
  const tenant = scopedTenant(route);
  const path = tenant ? tenantPath(tenant, "webhooks") : "v1/webhooks";

  /**
   * @param {Webhook} webhook
   * @returns {HTMLElement}
   */
  function row(webhook) {
    const { id, url, types, backlog, failed, last_success_at: success, last_error: error } = webhook;
    const wanted = types.join() === "*" ? "All events" : types.join(", ");
    const lines = [
      facts(wanted, `${backlog} waiting`, `${failed} given up`),
      success ? ["Last delivered ", time(success)] : "Nothing delivered yet",
      error && ["Last error ", time(error.at), ": ", error.detail],
    ];
    const actions = Object.entries(actionsOf(`${path}/${id}`, webhook));
    const buttons = actions.map(([text, run]) => run && list.action(text, url, run));
    return listRow([h("bdi", null, url), stateChip(webhook)], lines, ...buttons);
  }

  const list = pagedList({
    read: (cursor) => page(path, { cursor }),
    row,
    empty: `None. A webhook posts each event of ${tenant ? "this" : "every"} tenant to a URL of yours.`,
  });
  await list.load();
  const top = heading("Webhooks", list.action("New webhook", "", () => edit(path)));
  return [top, scopeTabs(route, "All tenants"), h("div", { class: "card" }, list.element)];
}
