import type { Verdict } from '../../core/store/feedback.ts'
import { traceFeedback } from '../lineage/keys.ts'
import { type Command, unless } from '../shell/command.ts'
import { leaveMode } from '../shell/keys.ts'
import type { ReviewTab } from './state.ts'

const needsPair = (review: ReviewTab) =>
  unless(review.view !== 'agreement', 'Press Esc to go back to the pair.') ??
  unless(review.queue?.current, 'There is no pair to vote on yet.')

function vote(key: string, verdict: Verdict, hint: string, help: string): Command<ReviewTab> {
  return {
    keys: [key],
    hint,
    help,
    blocked: needsPair,
    takeBack: (review) => review.undo(),
    run: (review) => review.vote(verdict, help),
  }
}

const pairs: Command<ReviewTab>[] = [
  {
    keys: ['escape'],
    hint: 'back',
    help: 'Go back from the agreement to the pair',
    when: (review) => review.view === 'agreement',
    run: (review) => review.toggleAgreement(),
  },
  {
    keys: ['enter'],
    hint: 'start',
    help: 'Start sampling, where that needs a download or an endpoint, or be asked again about paid calls',
    when: (review) => !review.isStarted || review.consent.question !== undefined,
    run: (review) => (review.consent.question ? review.ask() : review.resume()),
  },
  {
    keys: ['R'],
    hint: 'retry',
    help: 'Try again after an error',
    waits: true,
    spends: true,
    when: (review) => Boolean(review.queue?.error ?? review.scoring.error),
    run: (review) => review.retry(),
  },
  vote('a', 'a', 'left', 'A is better'),
  vote('b', 'b', 'right', 'B is better'),
  vote('=', 'tie', 'tie', 'A tie'),
  vote('x', 'both-bad', 'both bad', 'Both are bad'),
  {
    keys: ['s'],
    hint: 'skip',
    help: 'Skip this pair',
    waits: true,
    blocked: needsPair,
    run: (review) => review.skip(),
  },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo the last vote. Its pair returns, if it is still blind',
    waits: true,
    blocked: (review) =>
      unless(review.view !== 'agreement', 'Press Esc to go back to the pair.') ??
      unless(review.queue?.lastVote, 'There is no vote to undo.'),
    run: (review) => review.undo(),
  },
  {
    keys: ['d'],
    hint: 'diff',
    blocked: ({ queue }) => unless(queue?.current, 'There is no pair to vote on yet.'),
    help: 'Mark the words in which the answers differ, or stop marking them',
    run: (review) => review.toggleDiff(),
  },
  {
    keys: ['N'],
    hint: 'note',
    help: 'Write a note on this pair, or on your last vote',
    waits: true,
    blocked: (review) => (review.queue?.lastVote ? undefined : needsPair(review)),
    run: (review) => review.writeNote(),
  },
  {
    keys: ['o'],
    hint: 'order',
    help: 'Choose a reward model and a judge, to order the queue and to be set against your votes',
    run: (review) => review.scoring.openForm(),
  },
  {
    keys: ['A'],
    hint: 'agreement',
    help: 'Show how often the raters, the reward model and the judge agree',
    cli: ['review agreement'],
    run: (review) => review.toggleAgreement(),
  },
  {
    keys: ['m'],
    help: 'Choose what to review: two models, an environment and its role, or a dataset',
    run: (review) => review.openForm(),
  },
  traceFeedback,
]

const needsQuestion = ({ check }: ReviewTab) => unless(check?.current, 'No question is left to check.')
const decide = (keeps: boolean): Pick<Command<ReviewTab>, 'blocked' | 'run'> => ({
  blocked: needsQuestion,
  run: ({ check }) => check?.decide(keeps),
})

const questions: Command<ReviewTab>[] = [
  { keys: ['+'], hint: 'keep', help: "Checking a model's questions: keep this one", ...decide(true) },
  { keys: ['-'], hint: 'drop', help: 'Drop it from the dataset', ...decide(false) },
  { keys: ['s'], hint: 'skip', help: 'Leave it for later', blocked: needsQuestion, run: ({ check }) => check?.skip() },
  {
    keys: ['z'],
    hint: 'undo',
    help: 'Undo the last keep or drop',
    waits: true,
    blocked: ({ check }) => unless(check?.canUndo, 'There is nothing to undo.'),
    run: ({ check }) => check?.undo(),
  },
  {
    keys: ['t'],
    hint: 'train',
    help: 'Train on the questions',
    run: ({ shell, check }) => shell.train({ data: check?.name ?? '' }),
  },
  { keys: ['escape'], hint: 'back', help: 'Go back to the pairs', run: (review) => (review.check = undefined) },
]

export const review: Command<ReviewTab>[] = [...pairs, ...questions].map((command) => ({
  ...command,
  when: (tab) => questions.includes(command) === Boolean(tab.check) && (command.when?.(tab) ?? true),
}))

export const note: Command<ReviewTab>[] = [
  { keys: ['enter'], hint: 'keep', help: 'Keep the note', run: (review) => review.keepNote() },
  {
    keys: ['tab', 'shift+tab'],
    hint: ({ shell: { mode } }) => (mode?.kind === 'note' && mode.onLastVote ? 'on this pair' : 'on the last vote'),
    help: 'Put it on your last vote, or on this pair again',
    when: ({ queue }) => Boolean(queue?.lastVote && queue.current),
    run: (review) => review.moveNote(),
  },
  { keys: ['escape', 'ctrl+c'], hint: 'cancel', help: 'Leave the note as it was', run: leaveMode },
]
