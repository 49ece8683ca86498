import { COMMANDS, type Place } from '../src/ui/app/table.ts'
import { type Command, labelOf } from '../src/ui/shell/command.ts'

const INTRODUCTION = `# Keys

<!-- Written from the table in src/ui/app/table.ts by: npm run docs -->

\`Ctrl+P\` finds any action by a few letters, with its key or why it cannot run now. Some have no other key. \`?\` lists
every key, and the screen's last row shows the main ones that work where you are. Text boxes take readline's keys, such
as \`Ctrl+A\` and \`Ctrl+W\`. \`Ctrl+Z\` suspends Reins until \`fg\`.

To rebind keys, put \`keys: { '+': 'u', 'ctrl+p': 'ctrl+o' }\` in the [config](plugins.md). Yours then does what the usual
key does, wherever that works. A key that is already taken there is refused.
`

/** The introduction covers these. */
const LEFT_OUT: Place[] = [
  'score',
  'choice',
  'note',
  'filter',
  'text',
  'stray',
  'question',
  'results',
  'help',
  'palette',
]

/** The text of docs/keys.md. */
export function keysDocument(): string {
  const { everywhere } = COMMANDS
  const sections = Object.entries(COMMANDS)
    .filter(([place, { commands }]) => commands.length > 0 && !LEFT_OUT.includes(place as Place))
    .map(([, section]) => {
      const listed = section === everywhere ? [] : everywhere.commands.map(lineOf)
      const lines = section.commands
        .filter(({ keys }) => keys.length > 0)
        .map(lineOf)
        .filter((line) => !listed.includes(line))
      return `## ${section.title}\n\n${lines.join('\n')}\n`
    })
  return [INTRODUCTION, ...sections].join('\n')
}

function lineOf(command: Command<never>): string {
  const keys = labelOf(command).split(' ')
  return `- ${keys.map((key) => `\`${key}\``).join('/')}: ${command.help}`
}
