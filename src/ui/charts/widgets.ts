import { createRequire } from 'node:module'

// Loaded on first use, and from node_modules: bundled, these slow the start and print deprecation warnings.
const load = createRequire(import.meta.url)

/** Runs a blessed-contrib widget's `setData` on a plain object, so that it draws with no blessed screen. */
export function drawWidget(name: 'sparkline' | 'charts/line', widget: object, ...data: unknown[]): void {
  load(`blessed-contrib/lib/widget/${name}.js`).prototype.setData.apply(widget, data)
}

interface BrailleContext {
  fillText(): void
  clearRect(): void
  canvas: { frame(): string }
}

/** A canvas measured in braille dots: two across and four down to a character. */
export function brailleContext(width: number, height: number): BrailleContext {
  const Context = load('drawille-canvas-blessed-contrib')
  return new Context(width, height)
}
