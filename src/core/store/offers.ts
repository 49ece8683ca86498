import { z } from 'zod'
import { Database } from './database.ts'
import { answerSchema, type Origin, promptSchema, type Vote } from './feedback.ts'

/** Two answers that someone would like a vote on. */
export interface Offer extends Pick<Vote, 'environment' | 'role' | 'prompt'> {
  /** In any order, since Review shuffles the sides. */
  answers: Vote['shown']
  origin: Origin
}

const schema = z.object({
  environment: z.string(),
  role: z.string(),
  prompt: promptSchema,
  answers: z.tuple([answerSchema, answerSchema]),
  origin: z.object({}),
})

class Offered {
  readonly all: Offer[] = []

  apply(offer: Offer): void {
    this.all.push(offer)
  }
}

/** The pairs that runs and sessions have sent to Review. Any process may add to them. */
export class OfferStore {
  private readonly database: Database<Offer, Offered>

  constructor(file: string, beforeWrite: () => void) {
    this.database = new Database({ file, schema, beforeWrite, emptyView: () => new Offered() })
  }

  add(...offers: Offer[]): void {
    if (offers.length > 0) this.database.add(offers)
  }

  /** Oldest first, whether or not they have been voted on. */
  list(): readonly Offer[] {
    return this.database.view().all
  }

  readSlice(): number {
    return this.database.readSlice()
  }
}
