import type { SelectedChunk } from '../../core/app/playing/select.ts'
import type { Cli } from './command.ts'

export function addSelectCommand(cli: Cli): void {
  cli
    .command('select <policy>', 'Choose the chunks of some documents that bear on a question, best first')
    .requiredOption('--documents <dir>', 'a folder, a file or a dataset')
    .requiredOption('--question <text>', 'what to find')
    .run(async ({ workbench, settings }, policy: string, flags: { documents: string; question: string }) => {
      const { selectChunks } = await import('../../core/app/playing/select.ts')
      const { chunks, warnings } = await selectChunks(workbench, { policy, settings, ...flags })
      for (const text of warnings) cli.status.say(text)
      const texts = chunks.map((chunk) => `${placeOf(chunk)}\n${chunk.text}`)
      return { json: chunks, text: texts.join('\n\n') || 'No chunk was chosen.' }
    })
}

function placeOf({ file, line, page, title }: SelectedChunk): string {
  if (!file) return title
  return `${file}${line ? `:${line}` : page ? `, page ${page}` : ''}`
}
