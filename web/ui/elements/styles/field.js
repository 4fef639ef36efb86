import { css } from "./sheet.js";

export const fieldStyles = css`
  fieldset {
    display: flex; flex-direction: column; gap: 8px; min-width: 0; margin: 0; padding: 0; border: 0;
  }
  .attached, .uploads, .content > .notice { border: var(--line); border-radius: var(--radius); }
  .attached, .content > .notice { background: var(--surface); }
  .content > .notice { padding: 12px; }
  .content > .loading { flex-direction: row; min-height: 62px; }
  .uploads { margin-top: 8px; }
  fieldset:has(li) + .notice { margin-top: 8px; }
  .attached a { color: inherit; }
  .attached li { display: flex; align-items: center; min-height: 52px; padding: 0 8px 0 10px; }
  .attached li + li { border-top: var(--line); }
  .attached .name { flex: 1; margin-inline-start: 10px; }
  .attached .muted { flex: none; padding: 0 8px; font-size: 0.9em; }
  .zone {
    display: flex; flex-wrap: wrap; align-items: center; gap: 8px 12px; padding: 12px;
    border: 1px dashed color-mix(in srgb, var(--muted) 55%, transparent); border-radius: var(--radius);
    background: var(--surface);
  }
  .zone > div { display: grid; flex: 1 1 10em; color: var(--muted); overflow-wrap: anywhere; }
  .zone.drop-target { border-color: var(--accent); background: var(--tint); }
`;
