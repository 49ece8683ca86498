import { totalmem } from 'node:os'
import { endpointNamed } from '../../core/app/names/policies.ts'
import { type EndpointConfig, resolveEndpoint } from '../../core/models/endpoint/config.ts'
import { ListAndDetail, type Row } from '../kit/list-pane.tsx'
import { type Area, inside, Pane } from '../kit/pane.tsx'
import { gigabytes, shortName } from '../text/format.ts'
import { advice, oneLine, wrap } from '../text/lines.ts'
import { bad, dim, good, plain, type Style, warning } from '../text/style.ts'
import type { ModelEntry, ModelsTab } from './state.ts'

type Fact = [name: string, text: string, style?: Style]

const LIST = { share: 0.45, widest: 48 }
const NAME_WIDTH = 8
const MORE = '\n`C` adds a model behind an API. A run is listed once it has a checkpoint.'

export function ModelsScreen({ tab, width, height }: Area & { tab: ModelsTab }) {
  const { selected, detailScroll } = tab.list
  const left = Math.min(LIST.widest, Math.round(width * LIST.share))
  const area = { width: width - left, height }
  const room = inside(area).width
  const row = ({ name, kind, size, isDefault }: ModelEntry): Row => [
    `${isDefault ? '●' : ' '} ${oneLine(shortName(name))}`,
    size?.chatBytes ? `${size.isHere ? '' : '↓ '}${gigabytes(size.chatBytes)}` : kind,
  ]
  const facts = (selected ? factsOf(tab, selected) : []).flatMap(([name, text, style = plain]) =>
    wrap(text, room - NAME_WIDTH, style).map((line, at) => dim((at ? '' : name).padEnd(NAME_WIDTH)) + line),
  )
  return (
    <ListAndDetail title="Models" tab={tab} row={row} width={left} height={height}>
      <Pane
        title={shortName(selected?.name ?? 'Model')}
        corner={selected?.isDefault ? dim('the default') : ''}
        focused={tab.focus === 'detail'}
        {...area}
        lines={[...facts, ...advice(MORE, room)]}
        scroll={detailScroll}
      />
    </ListAndDetail>
  )
}

function factsOf({ shell, tests }: ModelsTab, { name, detail, size }: ModelEntry): Fact[] {
  const endpoint = endpointNamed(shell.workbench.config, name)
  if (endpoint) {
    const test = tests.get(name)
    const outcome: Fact = test
      ? ['test', `${test.status === 'ok' ? '✓' : '✗'} ${test.detail}`, test.status === 'ok' ? good : bad]
      : ['test', tests.has(name) ? 'under way…' : 'not tested in this window', dim]
    return [...endpointFacts(name, endpoint), outcome]
  }
  const facts: Fact[] = [
    ['name', name],
    [size ? 'from' : 'trained', detail],
  ]
  if (size) facts.push(['files', size.isHere ? 'on this machine' : 'to be downloaded at its first use'])
  if (!size?.parameters || !size.chatBytes) return facts
  const memory = `about ${gigabytes(size.chatBytes)} to chat in ${size.precision}, of this machine's ${gigabytes(totalmem())}`
  const parameters = size.parameters.toLocaleString('en', { notation: 'compact', maximumSignificantDigits: 3 })
  return [
    ...facts,
    ['size', `${parameters} parameters`],
    ['memory', memory, size.chatBytes > totalmem() ? warning : plain],
  ]
}

function endpointFacts(name: string, config: EndpointConfig): Fact[] {
  const { model, baseURL, apiKeyEnv, apiKeyCommand, price } = resolveEndpoint(name, config)
  const isUnset = apiKeyEnv !== undefined && !process.env[apiKeyEnv]
  const key = apiKeyCommand
    ? 'from a command'
    : apiKeyEnv
      ? `in ${apiKeyEnv}${isUnset ? ', which is not set' : ''}`
      : 'none'
  return [
    ['model', model],
    ['address', baseURL],
    ['key', key, isUnset ? warning : plain],
    ['price', price ? `$${price.input} in and $${price.output} out, for a million tokens` : 'unknown'],
  ]
}
