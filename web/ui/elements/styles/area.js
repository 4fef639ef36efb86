import { css } from "./sheet.js";

export const areaStyles = css`
  :host { height: var(--attache-height, 560px); }
  .frame {
    container-type: inline-size; display: flex; flex-direction: column; height: 100%; overflow: hidden;
    border: var(--line); border-radius: var(--radius); background: var(--surface);
  }
  .area, .view, .entries { display: flex; flex-direction: column; height: 100%; min-height: 0; }
  .content, .middle, .body { position: relative; flex: 1; min-height: 0; }
  .views { height: 100%; }
  .uploads { border-top: var(--line); }

  .toolbar {
    display: flex; flex-wrap: wrap; align-items: center; gap: 8px; padding: 10px 12px;
    border-bottom: var(--line);
  }
  .tools { display: contents; }
  .adding { display: flex; gap: 8px; }
  .switch { display: flex; padding: 2px; border-radius: var(--radius); background: var(--raised); }
  .switch .button { height: 32px; color: var(--muted); }
  .switch [aria-pressed="true"] { border: var(--line); background: var(--surface); color: var(--text); }
  .tabs { margin-inline-end: auto; }
  .tabs .button { padding: 0 12px; }
  .search { position: relative; flex: 1 1 120px; max-width: 280px; }
  .search .icon { position: absolute; inset-inline-start: 9px; top: 9px; color: var(--muted); }
  .search input[type="search"] { padding-inline-start: 32px; }

  .location { display: flex; flex: none; align-items: center; gap: 8px; min-height: 48px; padding: 0 8px; }
  .crumbs { display: flex; flex: 1; align-items: center; min-width: 0; color: var(--muted); }
  .crumbs .button { flex: 0 8 auto; min-width: 32px; font-weight: inherit; }
  .crumbs .button:first-child { flex: none; }
  .crumbs > :last-child { flex-shrink: 1; color: var(--text); font-weight: 600; }
  .results { padding: 0 8px; overflow: hidden; text-overflow: ellipsis; white-space: nowrap; }
  .fold, .between, .long > .unfold { display: contents; }
  .unfold, .long > .between, .fold.open > .unfold { display: none; }
  .fold.open > .between { display: contents; }
  .crumbs:has(.open) { flex-wrap: wrap; max-height: 216px; overflow-y: auto; }
  .whereabouts { padding: 8px 16px; border-top: var(--line); font-size: 0.9em; overflow-wrap: anywhere; }
  .whereabouts:empty { display: none; }
  .path { display: block; overflow: hidden; direction: rtl; text-align: left; text-overflow: ellipsis; }
  .count { color: var(--muted); white-space: nowrap; }
  .actions { display: flex; }

  .columns, .item { display: flex; align-items: center; padding-inline: 4px 16px; }
  .columns { flex: none; height: 36px; border-bottom: var(--line); color: var(--muted); }
  .columns, .scroller { scrollbar-gutter: stable; scrollbar-width: thin; overflow: hidden; }
  .headings { display: flex; flex: 1; align-items: center; min-width: 0; }
  .headings .name, .details { font-size: 0.9em; }
  .headings .link { display: inline-flex; align-items: center; gap: 2px; vertical-align: middle; }
  .headings .icon { width: 14px; height: 14px; }
  .sorted { color: var(--text); }
  .check { display: grid; flex: none; place-items: center; width: 40px; height: 100%; cursor: pointer; }
  .check input { width: 16px; height: 16px; margin: 0; cursor: inherit; }
  .view .name { flex: 1; }
  .details {
    display: grid; flex: none; grid-template-columns: 13em 6em; align-items: center; gap: 16px;
    color: var(--muted); font-variant-numeric: tabular-nums;
  }
  .bin .details { grid-template-columns: 12em 13em 9em; }
  .details > span { white-space: nowrap; }
  .item .details > span { overflow: hidden; text-overflow: ellipsis; }
  .files .details > :last-child { text-align: end; }
  .details i { position: absolute; clip-path: inset(50%); font-style: normal; }

  .scroller { height: 100%; overflow-y: auto; overflow-anchor: none; }
  .canvas { position: relative; }
  .item {
    position: absolute; contain: strict; user-select: none;
    border-bottom: 1px solid color-mix(in srgb, var(--border) 50%, transparent);
  }
  .item .name { margin-inline: 10px 16px; }
  .item:hover { background: var(--raised); }
  .item.selected { background: var(--tint); }
  .state:not(:empty) { position: absolute; inset: 0; background: var(--surface); }
  .view .drop-target { outline: 2px dashed var(--accent); outline-offset: -4px; background: var(--tint); }
  .drop-target .state { background: var(--tint); }

  .toasts {
    position: absolute; inset: auto 12px 16px; display: grid; justify-items: center; gap: 6px;
    pointer-events: none;
  }
  .toast {
    display: flex; align-items: center; gap: 6px; padding: 6px 6px 6px 16px; border: var(--line);
    border-radius: var(--radius); background: var(--raised); box-shadow: 0 6px 24px #0003;
    pointer-events: auto;
  }
  .toast p { padding-inline-end: 8px; overflow-wrap: anywhere; }
  .toast.failed { border-color: var(--danger); }

  .tiled .headings .name { flex: none; margin-inline-end: 16px; }
  .tiled .details { display: flex; }
  .grid { padding: 6px; }
  .grid .item {
    display: flex; flex-direction: column; align-items: stretch; padding: 6px; border: 0;
    border-radius: var(--radius);
  }
  .grid .picture { flex: 1; width: auto; background: var(--raised); cursor: pointer; }
  .grid .picture .icon { width: 52px; height: 52px; stroke-width: 0.9; }
  .grid .check { position: absolute; z-index: 1; width: 32px; height: 32px; }
  .grid .item .name { flex: none; margin: 4px 2px 0; }
  .grid .details { margin: 0 2px; }
  .grid .details > :first-child:not(:has(.path)), .grid .details > :has(.path) + * { display: none; }

  @container (width < 860px) {
    :is(.adding, .selecting) .compact span { position: absolute; clip-path: inset(50%); width: 1px; }
    .adding .compact { width: 36px; padding: 0; }
    .bin .details { grid-template-columns: 12em 9em; }
    .bin .details > :nth-child(2) { display: none; }
  }
  @container (width < 620px) {
    .actions .compact span { position: absolute; clip-path: inset(50%); width: 1px; }
    .toolbar { gap: 8px 6px; padding: 10px 8px; }
    .tabs .icon, .selecting .crumbs, .bin .headings .details { display: none; }
    .adding { gap: 6px; }
    .unfold { display: contents; }
    .between { display: none; }
    .selecting { gap: 0; }
    .search { order: 1; flex-basis: 60%; max-width: none; }
    .tools .switch { order: 2; }
    .selecting .count { flex: 1; padding-inline-start: 8px; overflow: hidden; }
    .headings .name { flex: none; margin-inline-end: 16px; }
    .view .details { display: flex; gap: 12px; }
    .scroller:not(.grid) .item {
      display: grid; grid-template: 29px 1fr / auto auto minmax(0, 1fr);
      :is(.check, .picture) { grid-row: 1 / 3; }
      .name { align-self: end; margin-inline-end: 0; }
      .details { grid-column: 3; align-self: start; margin-inline-start: 10px; font-size: 0.82em; }
      .details > :last-child { flex: none; }
      .details > :has(.path) { flex: 0 1 auto; }
    }
  }
`;
