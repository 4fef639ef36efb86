import { css } from "./sheet.js";

/** The theme, and the controls that both elements use. */
export const commonStyles = css`
  :host { display: block; }
  :host([hidden]), [hidden] { display: none !important; }
  * { box-sizing: border-box; }
  .frame {
    --accent: var(--attache-accent, light-dark(#2457c5, #8fb2ff));
    --on-accent: var(--attache-on-accent, light-dark(#fff, #0e1a33));
    --text: var(--attache-text, light-dark(#1c2128, #e7eaee));
    --muted: var(--attache-muted, light-dark(#59626e, #a2abb7));
    --surface: var(--attache-surface, light-dark(#fff, #191c21));
    --raised: var(--attache-raised, light-dark(#f4f5f7, #23272e));
    --border: var(--attache-border, light-dark(#dcdfe4, #363c45));
    --danger: var(--attache-danger, light-dark(#b92b27, #ff9a91));
    --radius: var(--attache-radius, 8px);
    --tint: color-mix(in srgb, var(--accent) 10%, var(--surface));
    --line: 1px solid var(--border);
    color: var(--text);
    accent-color: var(--accent);
    line-height: 1.35;
  }
  p, h2, ul { margin: 0; padding: 0; }
  ul { list-style: none; }
  button, input, select { font: inherit; color: inherit; }
  :focus-visible { outline: 2px solid var(--accent); outline-offset: 1px; }
  [tabindex="-1"]:not(button, input) { outline: none; }
  .icon { flex: none; }
  .muted { color: var(--muted); }
  .problem { color: var(--danger); }
  .problem:empty { position: absolute; }
  .name, .link, .button span { min-width: 0; overflow: hidden; text-overflow: ellipsis; white-space: pre; }

  .button {
    display: inline-flex; flex: none; align-items: center; justify-content: center; gap: 6px;
    height: 36px; padding: 0 12px; border: var(--line); border-radius: var(--radius);
    background: var(--surface); font-weight: 500; cursor: pointer;
  }
  .button.quiet { border-color: transparent; background: none; padding: 0 8px; }
  .button.square { width: 36px; padding: 0; }
  .button:hover { background: var(--raised); }
  .button.primary { border-color: transparent; background: var(--accent); color: var(--on-accent); }
  .button.danger { border-color: transparent; background: var(--danger); color: var(--surface); }
  .button:is(.primary, .danger):hover { filter: brightness(1.08); }
  .button:disabled { opacity: 0.5; cursor: default; }
  .link {
    display: block; max-width: 100%; min-height: 24px; padding: 0; border: 0;
    background: none; text-align: start; cursor: pointer;
  }
  .link:hover { text-decoration: underline; }
  .name:has(.link) { overflow: visible; }
  input:not([type="checkbox"]), select {
    width: 100%; height: 36px; padding: 0 10px; border: var(--line); border-radius: var(--radius);
    background: var(--surface);
  }
  ::placeholder { color: var(--muted); }

  .picture {
    position: relative; display: grid; flex: none; place-items: center; width: 34px; height: 34px;
    overflow: hidden; border-radius: calc(var(--radius) * 0.75); color: var(--muted);
  }
  .picture .icon { width: 24px; height: 24px; stroke-width: 1.4; }
  .picture img { position: absolute; inset: 0; width: 100%; height: 100%; object-fit: cover; }
  .picture.loaded .icon { visibility: hidden; }
  .picture .icon-folder { color: var(--accent); fill: color-mix(in srgb, var(--accent) 18%, transparent); }

  .notice {
    display: flex; flex-direction: column; align-items: center; justify-content: center; gap: 8px;
    height: 100%; padding: 24px; color: var(--muted); text-align: center; overflow-wrap: anywhere;
  }
  .notice > .icon { width: 40px; height: 40px; stroke-width: 1.1; }
  .notice > .icon-alert { color: var(--danger); }
  .notice strong, .notice .button { color: var(--text); }
  .notice p { max-width: 46ch; }
  /* A quick answer shows no spinner at all. */
  .loading { animation: appear 0s 0.25s backwards; }
  .spinner {
    width: 22px; height: 22px; border: 2px solid var(--border); border-top-color: var(--accent);
    border-radius: 50%; animation: spin 0.9s linear infinite;
  }
  /* While it is not known whose token comes next. A quick renewal does not blink. */
  .unsure { visibility: hidden; transition: visibility 0s 0.2s; }
  @keyframes appear { from { opacity: 0; } }
  @keyframes spin { to { rotate: 1turn; } }
  @media (prefers-reduced-motion) { .spinner { animation: none; } }

  .uploads { background: var(--raised); padding: 4px 8px 6px 16px; }
  .uploads .summary { display: flex; align-items: center; min-height: 36px; }
  .uploads .asking { flex-wrap: wrap; gap: 6px; padding-block: 4px; }
  .uploads .asking strong { min-width: min(16em, 100%); }
  .uploads .summary strong { flex: 1; font-weight: 600; }
  .uploads ul { max-height: 144px; overflow-y: auto; }
  .uploads li { display: flex; align-items: center; gap: 4px; padding: 3px 2px 3px 0; }
  .uploads .about {
    display: flex; flex: 1; flex-wrap: wrap; justify-content: space-between; gap: 3px 12px; min-width: 0;
  }
  .uploads .status { color: var(--muted); font-size: 0.9em; font-variant-numeric: tabular-nums; }
  .uploads .failed .status { width: 100%; color: var(--danger); }
  .uploads :is(.failed, .clashing) progress { display: none; }
  progress { appearance: none; width: 100%; height: 4px; border: 0; background: var(--border); }
  progress::-webkit-progress-bar { background: var(--border); }
  progress::-webkit-progress-value { background: var(--accent); }
  progress::-moz-progress-bar { background: var(--accent); }
`;
