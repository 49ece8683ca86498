import { describeOptions } from '../../core/base/options.ts'
import { ListAndDetail, listWidth, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import type { Shell } from '../shell/shell.ts'
import { advice, oneLine, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim } from '../text/style.ts'
import { type Part, type PluginEntry, type PluginsTab, partsOf } from './state.ts'

export function PluginsScreen({ tab, width, height }: Area & { tab: PluginsTab }) {
  const { selected, detailScroll } = tab.list
  const area = { width: width - listWidth(width), height }
  const room = inside(area).width
  const lines = selected ? pluginLines(selected, tab.shell, room) : advice('Press `n` to write a plugin.', room)
  const row = ({ plugin, source, error, isOff }: PluginEntry): Row => [
    oneLine(plugin?.name ?? source.replace(/^reins\//, '')),
    error ? 'failed' : isOff ? 'off' : '',
  ]
  return (
    <ListAndDetail title="Plugins" tab={tab} row={row} width={listWidth(width)} height={height}>
      <Pane
        title={selected?.source ?? 'Plugin'}
        focused={tab.focus === 'detail'}
        {...area}
        lines={lines}
        scroll={detailScroll}
      />
    </ListAndDetail>
  )
}

function pluginLines({ plugin, error, isOff }: PluginEntry, shell: Shell, width: number): string[] {
  if (isOff) return advice('It is switched off. `Space` switches it on.', width)
  if (error) {
    const next = '\nThe other plugins still work. Mend this one, and press `R` to load it again.'
    return [bold(bad('It failed to load.')), ...wrap(error, width), ...advice(next, width)]
  }
  return partsOf(plugin)
    .flatMap((part) => ['', ...partLines(part, shell, width)])
    .slice(1)
}

function partLines(
  { kind, name, description, options }: Part,
  { workbench: { config }, settings }: Shell,
  width: number,
): string[] {
  return [
    `${bold(oneLine(name))} ${dim(kind)}`,
    ...(description ? wrap(description, width) : []),
    ...describeOptions(options).flatMap((option) => {
      const own = config.options[name]?.[option.name]
      const shown = (value: unknown) => (value === undefined ? '' : ` = ${oneLine(JSON.stringify(value) ?? '…')}`)
      const value =
        own === undefined
          ? shown(option.default)
          : `${bold(shown(own))} ${dim(option.name in settings || `${name}.${option.name}` in settings ? '(from --set)' : '(yours)')}`
      const about = [option.description, option.choices && `(${option.choices.join(', ')})`].filter(Boolean).join(' ')
      return [
        `  ${accent(oneLine(option.name))}${value}`,
        ...(about ? wrap(about, width - 4, (line) => `    ${dim(line)}`) : []),
      ]
    }),
  ]
}
