import { css } from "./sheet.js";

/** Dialogs and the preview. */
export const overlayStyles = css`
  dialog {
    width: min(440px, 100vw - 24px); max-width: none; padding: 20px; border: var(--line);
    border-radius: calc(var(--radius) * 1.5); background: var(--surface); color: var(--text);
    box-shadow: 0 16px 48px #0004;
  }
  dialog::backdrop { background: #0b0e1399; }
  dialog h2 { font-size: 1.1em; font-weight: 600; overflow-wrap: anywhere; }
  dialog form { display: flex; flex-direction: column; gap: 14px; }
  dialog label { display: grid; gap: 6px; }
  dialog .buttons { display: flex; justify-content: end; gap: 8px; }
  dialog .crumbs { flex: none; flex-wrap: wrap; }
  .folders {
    height: 240px; padding: 4px; overflow-y: auto; border: var(--line); border-radius: var(--radius);
  }
  .folders > .button { display: flex; justify-content: start; gap: 10px; width: 100%; font-weight: inherit; }
  .folders > .button .icon { color: var(--accent); }

  .sheet[open] { display: flex; flex-direction: column; gap: 12px; width: min(520px, 100vw - 24px); }
  .sheet > * { flex: none; }
  .top { display: flex; align-items: center; justify-content: space-between; margin: -8px -8px -4px 0; }
  .sheet :is(.rows, .outcome):empty { position: absolute; }
  .rows li { display: flex; align-items: center; gap: 6px; padding-block: 8px; border-bottom: var(--line); }
  .rows li:has(input) { align-items: start; }
  .rows li > div { display: grid; flex: 1; gap: 2px; min-width: 0; }
  .rows small { color: var(--muted); overflow-wrap: anywhere; }
  .rows summary { padding-block: 4px; cursor: pointer; }
  .rows details label { margin-block: 6px; }
  .pairs { display: grid; grid-template-columns: repeat(auto-fit, minmax(11em, 1fr)); gap: 12px; }

  .preview[open] {
    display: flex; flex-direction: column; width: min(1040px, 100vw - 24px);
    height: min(780px, 100dvh - 24px); max-height: none; padding: 0; overflow: hidden;
  }
  .preview-bar { display: flex; align-items: center; padding: 8px 8px 8px 16px; border-bottom: var(--line); }
  .preview-bar h2 { overflow: hidden; font-size: 1em; text-overflow: ellipsis; white-space: pre; }
  .preview-bar .muted { flex: 1 0 auto; padding: 0 10px; }
  .stage {
    display: flex; flex: 1; align-items: center; justify-content: center; min-height: 0;
    background: var(--raised);
  }
  .stage :is(img, video) { max-width: 100%; max-height: 100%; }
  .stage :is(iframe, pre) { width: 100%; height: 100%; margin: 0; border: 0; }
  .pdf { display: flex; flex-direction: column; width: 100%; height: 100%; }
  .pdf a { align-self: end; padding: 8px 16px; color: var(--accent); }
  .repeats:has(.button) { display: flex; }
  .stage pre {
    padding: 16px; overflow: auto; outline-offset: -2px; font: 0.9em / 1.55 ui-monospace, monospace;
    white-space: pre-wrap; overflow-wrap: anywhere;
  }
`;
