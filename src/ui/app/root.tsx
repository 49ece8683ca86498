import { Box, Text } from 'ink'
import type { ComponentType } from 'react'
import { ForkPane } from '../fork/view.tsx'
import { FormPane } from '../forms/view.tsx'
import type { ScreenProps } from '../kit/pane.tsx'
import { inside, Lines, Pane } from '../kit/pane.tsx'
import { LineageScreen } from '../lineage/view.tsx'
import { ModelsScreen } from '../models/view.tsx'
import { PluginsScreen } from '../plugins/view.tsx'
import { ReviewScreen } from '../review/view.tsx'
import { RunsScreen } from '../runs/view.tsx'
import { SamplesScreen } from '../samples/view.tsx'
import { SessionsScreen } from '../sessions/view.tsx'
import { wrap } from '../text/lines.ts'
import { TokensPane } from '../tokens/view.tsx'
import type { TabName } from './app.ts'
import { HintRow, statusLines, TabBar } from './bars.tsx'
import { HelpPane } from './help.tsx'

const SCREENS: Record<TabName, ComponentType<ScreenProps>> = {
  sessions: SessionsScreen,
  review: ReviewScreen,
  runs: RunsScreen,
  models: ModelsScreen,
  plugins: PluginsScreen,
}
const SMALLEST = { width: 56, height: 16 }

export function Root({ app, width, height }: ScreenProps) {
  if (width < SMALLEST.width || height < SMALLEST.height) {
    return (
      <Text>{`Reins needs a window of at least ${SMALLEST.width}x${SMALLEST.height}. Enlarge it, or press q to quit.`}</Text>
    )
  }
  const status = statusLines(app, width - 2)
  const body = { width, height: height - status.length - 2 }
  return (
    <Box flexDirection="column">
      <TabBar app={app} width={width} />
      <Box flexDirection="column" {...body}>
        <Body app={app} {...body} />
      </Box>
      <Lines lines={status.map((line) => ` ${line}`)} width={width} />
      <HintRow app={app} width={width} />
    </Box>
  )
}

function Body({ app, ...area }: ScreenProps) {
  const { mode } = app
  if (mode?.kind === 'form') return <FormPane form={mode} {...area} />
  if (mode?.kind === 'fork') return <ForkPane fork={mode} {...area} />
  if (mode?.kind === 'tokens') return <TokensPane tokens={mode} {...area} />
  if (mode?.kind === 'help') return <HelpPane app={app} scroll={mode.scroll} {...area} />
  if (mode?.kind === 'results') {
    const { width } = inside(area)
    return <Pane title={mode.title} focused {...area} lines={wrap(mode.text(width), width)} scroll={mode.scroll} />
  }
  if (app.page?.place === 'samples') return <SamplesScreen app={app} page={app.page} {...area} />
  if (app.page?.place === 'lineage') return <LineageScreen app={app} page={app.page} {...area} />
  const Screen = SCREENS[app.tabName]
  return <Screen app={app} {...area} />
}
