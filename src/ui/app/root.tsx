import { Box, Text } from 'ink'
import { DataScreen } from '../data/view.tsx'
import { ForkMode } from '../fork/state.ts'
import { ForkPane } from '../fork/view.tsx'
import { FormPane } from '../forms/view.tsx'
import { GridPage } from '../grid/state.ts'
import { GridScreen } from '../grid/view.tsx'
import { JobsPage } from '../jobs/state.ts'
import { JobsScreen } from '../jobs/view.tsx'
import { type Area, inside, Lines, Pane } from '../kit/pane.tsx'
import { LineagePage } from '../lineage/state.ts'
import { LineageScreen } from '../lineage/view.tsx'
import { ModelsScreen } from '../models/view.tsx'
import { Palette } from '../palette/state.ts'
import { PalettePane } from '../palette/view.tsx'
import { PluginsScreen } from '../plugins/view.tsx'
import { ReviewScreen } from '../review/view.tsx'
import { RunsScreen } from '../runs/view.tsx'
import { SamplesPage } from '../samples/state.ts'
import { SamplesScreen } from '../samples/view.tsx'
import { SessionsScreen } from '../sessions/view.tsx'
import { wrapColumns } from '../text/lines.ts'
import { TokensMode } from '../tokens/state.ts'
import { TokensPane } from '../tokens/view.tsx'
import type { App } from './app.ts'
import { HintRow, statusLines, TabBar } from './bars.tsx'
import { HelpPane } from './help.tsx'

type Props = Area & { app: App }

const SMALLEST = { width: 56, height: 16 }

export function Root({ app, width, height }: Props) {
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

function Body({ app, ...area }: Props) {
  const { mode, page } = app
  if (mode?.kind === 'form') return <FormPane form={mode} {...area} />
  if (mode instanceof Palette) return <PalettePane palette={mode} {...area} />
  if (mode instanceof ForkMode) return <ForkPane fork={mode} {...area} />
  if (mode instanceof TokensMode) return <TokensPane tokens={mode} {...area} />
  if (mode?.kind === 'help') return <HelpPane app={app} scroll={mode.scroll} {...area} />
  if (mode?.kind === 'results') {
    const { width } = inside(area)
    const text = mode.text(width)
    const lines = typeof text === 'string' ? wrapColumns(text, width) : text
    return <Pane title={mode.title} focused {...area} lines={lines} scroll={mode.scroll} />
  }
  if (page instanceof SamplesPage) return <SamplesScreen page={page} {...area} />
  if (page instanceof LineagePage) return <LineageScreen page={page} {...area} />
  if (page instanceof GridPage) return <GridScreen page={page} {...area} />
  if (page instanceof JobsPage) return <JobsScreen page={page} {...area} />
  switch (app.tabName) {
    case 'sessions':
      return <SessionsScreen tab={app.sessions} {...area} />
    case 'review':
      return <ReviewScreen tab={app.review} {...area} />
    case 'runs':
      return <RunsScreen tab={app.runs} {...area} />
    case 'models':
      return <ModelsScreen tab={app.models} {...area} />
    case 'plugins':
      return <PluginsScreen tab={app.plugins} {...area} />
    case 'data':
      return <DataScreen tab={app.data} {...area} />
  }
}
