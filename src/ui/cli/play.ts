import { type Command, Option } from 'commander'
import { collectEpisodes, recallEpisode } from '../../core/app/playing/collect.ts'
import { lastShown } from '../../core/app/playing/episode-files.ts'
import { figure } from '../../core/base/figures.ts'
import type { Block, ScoredEpisode } from '../../core/contracts/index.ts'
import { warningsOf } from '../../core/episodes/play.ts'
import { asTable, boardLines } from '../text/blocks.ts'
import { heatMapLines } from '../text/heat-map.ts'
import { table } from '../text/lines.ts'
import { type Cli, repeated } from './command.ts'
import { type SetupFlags, setupRequest, withSetupFlags } from './setup-flags.ts'

type PlayFlags = SetupFlags & { policy?: string; out?: string[]; last?: boolean }

export function addPlayCommand(cli: Cli): void {
  const last = new Option('--last', 'play nothing: print the newest finished session, and write its --out')
  const command = cli.command('play <env>', "Play an environment's tasks and keep the episodes as sessions")
  withSetupFlags(command, { split: 'train', tasks: 3 })
    .option('--policy <policy>', 'a model, a run or a baseline (default: the default model, or the first baseline)')
    .option('--out <file>', 'save what the episode made, in the format that the name ends in (repeatable)', repeated)
    .hostable()
    .addOption(last.conflicts(['policy', 'data', 'split', 'tasks', 'samples']))
    .run(async ({ workbench, settings, json }, environment: string, flags: PlayFlags, command: Command) => {
      const { out = [] } = flags
      const request = { ...setupRequest(environment, flags, settings), out }
      // Where an episode makes something to keep, people want one, and not for practice.
      const { exports, interactive } = workbench.plugins.environment(environment)
      if (exports && (!interactive || out.length > 0)) {
        if (command.getOptionValueSource('tasks') === 'default') request.tasks = 1
        if (command.getOptionValueSource('split') === 'default') request.split = interactive ? 'all' : 'test'
      }
      const { configured, ...played } = flags.last
        ? await recallEpisode(workbench, request)
        : await collectEpisodes(workbench, request, flags.policy)
      const texts: string[] = []
      if (!json)
        for (const each of played.episodes) texts.push(describe(each, await lastShown(configured, each.episode)))
      if (out.length > 0) texts.push(`Wrote ${out.join(', ')}.`)
      return { json: { environment, ...played, files: out }, text: texts.join('\n\n') }
    })
}

function blockText(block: Block): string {
  if (block.kind === 'grid') return blockText(asTable(block))
  const title = block.title ? `${block.title}\n` : ''
  if (block.kind === 'patch')
    return (
      title +
      block.files
        .map(({ diff }) => diff)
        .join('')
        .trimEnd()
    )
  if (block.kind === 'board') return title + boardLines(block, process.stdout.columns || 80).join('\n')
  if (block.kind === 'table') return title + table([block.columns, ...block.rows].map((row) => row.map(String)))
  return title + (block.kind === 'heatmap' ? heatMapLines(block, process.stdout.columns ?? 80).join('\n') : block.text)
}

function describe({ episode, reward }: ScoredEpisode, shown: Block[]): string {
  const { task, ending } = episode
  const said = episode.journal.flatMap((entry) => {
    if (entry.kind === 'tool') return `  ${entry.call.name} ${entry.call.arguments} -> ${JSON.stringify(entry.result)}`
    if (entry.kind !== 'turn' || (entry.message.toolCalls && !entry.message.content)) return []
    return `${entry.role}: ${entry.message.content}${entry.finish === 'length' ? ' [cut off]' : ''}`
  })
  const outcome =
    ending.status === 'failed'
      ? `failed: ${ending.error}`
      : shown.some(({ kind }) => kind === 'grid')
        ? ending.status
        : `${ending.status}, reward ${reward === null ? 'none' : figure(reward)}`
  return [
    `> ${task.prompt || task.id}`,
    ...said,
    ...shown.map((block) => `\n${blockText(block)}`),
    ...warningsOf(episode).map((warning) => `Warning: ${warning}`),
    `(${outcome})`,
  ].join('\n')
}
