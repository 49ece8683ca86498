import type { Loaded } from '../../core/app/registry/registry.ts'
import { describeOptions } from '../../core/base/options.ts'
import type { Reward } from '../../core/contracts/index.ts'
import { ListAndDetail, listWidth, type Row } from '../kit/list-pane.tsx'
import type { ScreenProps } from '../kit/pane.tsx'
import { inside, Pane } from '../kit/pane.tsx'
import { advice, oneLine, wrap } from '../text/lines.ts'
import { accent, bad, bold, dim } from '../text/style.ts'

const WRITE_ONE = 'To write your own, run: reins plugins new environment|reward|trainer NAME'

export function PluginsScreen({ app, width, height }: ScreenProps) {
  const { list, focus } = app.plugins
  const { selected, detailScroll } = list
  const area = { width: width - listWidth(width), height }
  const lines = selected ? pluginLines(selected, inside(area).width) : advice(WRITE_ONE, inside(area).width)
  const title = selected?.source ?? 'Plugin'
  const row = ({ plugin, source, error }: Loaded): Row => [oneLine(plugin?.name ?? source), error ? 'failed' : '']
  return (
    <ListAndDetail title="Plugins" tab={app.plugins} row={row} width={listWidth(width)} height={height}>
      <Pane title={title} focused={focus === 'detail'} {...area} lines={lines} scroll={detailScroll} />
    </ListAndDetail>
  )
}

function pluginLines({ plugin, error }: Loaded, width: number): string[] {
  if (error) {
    const next = '\nThe other plugins still work. Mend this one and start Reins again.'
    return [bold(bad('It failed to load.')), ...wrap(error, width), ...wrap(next, width, dim)]
  }
  const kinds = { environment: plugin?.environments, reward: plugin?.rewards, trainer: plugin?.trainers }
  return Object.entries(kinds)
    .flatMap(([kind, parts = []]) => parts.flatMap((part) => ['', ...partLines(kind, part, width)]))
    .slice(1)
}

function partLines(kind: string, { name, description, options }: Omit<Reward, 'score'>, width: number): string[] {
  return [
    `${bold(oneLine(name))} ${dim(kind)}`,
    ...(description ? wrap(description, width) : []),
    ...describeOptions(options).flatMap((option) => {
      const value = option.default === undefined ? '' : ` = ${oneLine(JSON.stringify(option.default))}`
      const about = [option.description, option.choices && `(${option.choices.join(', ')})`].filter(Boolean).join(' ')
      return [
        `  ${accent(oneLine(option.name))}${value}`,
        ...(about ? wrap(about, width - 4, (line) => `    ${dim(line)}`) : []),
      ]
    }),
  ]
}
