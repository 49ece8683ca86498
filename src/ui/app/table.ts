import { fork } from '../fork/keys.ts'
import type { Place, Section } from '../kit/command.ts'
import { lineage, trace } from '../lineage/keys.ts'
import { note, review } from '../review/keys.ts'
import { curves, samples } from '../runs/chart-keys.ts'
import { runs } from '../runs/keys.ts'
import { models, sessions } from '../sessions/keys.ts'
import { tokens } from '../tokens/keys.ts'
import { everywhere, help, results } from './everywhere.ts'
import { choice, filter, form, message, question, score, stray, text } from './modes.ts'

/** Every key. The keyboard, the last row, the `?` help and docs/keys.md are all made from this table. */
export const COMMANDS: Record<Place, Section> = {
  everywhere: { title: 'Everywhere', commands: everywhere },
  sessions: { title: 'Sessions', commands: [...sessions, trace.sessions] },
  message: { title: 'Typing a message', commands: message },
  score: { title: 'Scoring a reply', commands: score },
  choice: { title: 'Choosing an action', commands: choice },
  fork: { title: 'In a fork', commands: fork },
  review: { title: 'Review', commands: [...review, trace.review] },
  note: { title: 'Writing a note', commands: note },
  runs: { title: 'Runs', commands: [...curves, ...runs, trace.runs] },
  samples: { title: "In a step's samples", commands: samples },
  tokens: { title: 'In the token view', commands: tokens },
  lineage: { title: 'In a lineage', commands: lineage },
  models: { title: 'Models', commands: [...models, trace.models] },
  plugins: { title: 'Plugins', commands: [] },
  form: { title: 'In a form', commands: form },
  filter: { title: 'Filtering a list', commands: filter },
  text: { title: 'In any text box', commands: text },
  stray: { title: 'After typing outside a text box', commands: stray },
  question: { title: 'Answering a question', commands: question },
  results: { title: 'In an evaluation, a comparison, an audit or a diagnosis', commands: results },
  help: { title: 'In the help', commands: help },
}
