/** @param {string} text */
const escape = (text) => text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);

/**
 * @param {object} view
 * @param {string} view.script
 * @param {string} view.tenant
 * @param {string} view.title
 * @param {import("@attache/client").FileData[]} view.files
 * @param {string[]} view.activity
 * @param {string} [view.problem]
 * @param {string} [view.shareUrl]
 */
export function page({ script, tenant, title, files, activity, problem, shareUrl }) {
  const access = `tenant="${escape(tenant)}" token-url="/token"`;
  return `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Your application</title>
<style>body { font-family: system-ui; max-width: 50rem; margin: 2rem auto; padding: 0 1rem; }</style>
<script type="module" src="${escape(script)}"></script>

<h1>Your application</h1>
<form method="post" action="/application">
  ${problem ? `<p role="alert">${escape(problem)}</p>` : ""}
  <p><label>Position <input name="title" value="${escape(title)}" required></label></p>
  <label for="resume">Résumé</label>
  <attache-field id="resume" name="resume" type="application" field="resume" accept=".pdf,.txt"
                 files="${escape(JSON.stringify(files))}" ${access}>
    ${files.map(({ id }) => `<input type="hidden" name="resume" value="${escape(id)}">`).join("")}
  </attache-field>
  <p><button>Save</button></p>
</form>

<h2>Your folder</h2>
<attache-area area="people" ${access}></attache-area>
<form method="post" action="/share">
  <p><button>Share this folder</button>
  ${shareUrl ? `<a href="${escape(shareUrl)}">A link that lasts a week</a>` : ""}</p>
</form>

<h2>Activity</h2>
<ul>${activity.map((line) => `<li>${escape(line)}</li>`).join("")}</ul>
</html>`;
}
