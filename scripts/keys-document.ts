import { COMMANDS } from '../src/ui/app/table.ts'
import { type Command, labelOf, type Place } from '../src/ui/kit/command.ts'

const INTRODUCTION = `# Keys

<!-- Written from the table in src/ui/commands/ by: npm run docs -->

Press \`?\` for a list of every key. The screen's last row shows the main ones, and all those of a form or a prompt. A
dim key cannot work at the moment, and pressing it says why. Text boxes take readline's keys, such as \`Ctrl+A\` and
\`Ctrl+W\`. \`Ctrl+Z\` suspends Reins until \`fg\`.
`

/** The introduction covers these. */
const LEFT_OUT: Place[] = ['score', 'choice', 'note', 'form', 'filter', 'text', 'stray', 'question', 'results', 'help']

/** The text of docs/keys.md. */
export function keysDocument(): string {
  const { everywhere } = COMMANDS
  const sections = Object.entries(COMMANDS)
    .filter(([place, { commands }]) => commands.length > 0 && !LEFT_OUT.includes(place as Place))
    .map(([, section]) => {
      const listed = section === everywhere ? [] : everywhere.commands.map(lineOf)
      const lines = section.commands.map(lineOf).filter((line) => !listed.includes(line))
      return `## ${section.title}\n\n${lines.join('\n')}\n`
    })
  return [INTRODUCTION, ...sections].join('\n')
}

function lineOf(command: Command): string {
  const keys = labelOf(command).split(' ')
  return `- ${keys.map((key) => `\`${key}\``).join('/')}: ${command.help}`
}
