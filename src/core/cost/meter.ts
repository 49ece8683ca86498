import { Failure, UserError } from '../errors.ts'
import { addSpends, dollarsFor, dollarsIn, money, oneCall, type Price, type Spend, type Tokens } from './spend.ts'

/** A call was not made, because it could have taken the spending past the cap. */
export class CapReached extends Failure {}

/** Where the spending of one session, run or command is kept. */
export interface Ledger {
  spent(): Spend
  add(spend: Spend): void
}

export function ledgerFrom(earlier: Spend = {}, keep?: (spend: Spend) => void): Ledger {
  let spent = earlier
  return {
    spent: () => spent,
    add(spend) {
      spent = addSpends(spent, spend)
      keep?.(spend)
    },
  }
}

/**
 * Counts calls to endpoints and holds them to a cap. The most that a call could cost is set aside while it is open,
 * so however many are made at once, together they cannot pass the cap.
 */
export class Meter {
  /** Why a call was last refused, for whoever would otherwise take the failure for one bad episode. */
  refusal?: UserError
  /** The most that has been set aside for one call. */
  largestHold = 0
  private readonly open = new Set<{ dollars: number; closed: Promise<void> }>()

  /** `cap` is in dollars. */
  constructor(
    readonly cap?: number,
    private readonly ledger = ledgerFrom(),
  ) {}

  get spent(): Spend {
    return this.ledger.spent()
  }

  /** In dollars. */
  get left(): number {
    return this.cap === undefined ? Infinity : this.cap - dollarsIn(this.spent)
  }

  /** A meter for one part of the work. It counts from nothing, adds to this one, and may spend what this has left. */
  part(): Meter {
    return new Meter(
      this.cap === undefined ? undefined : Math.max(0, this.left),
      ledgerFrom({}, (spend) => this.ledger.add(spend)),
    )
  }

  /** Makes a call once there is room for the `most` that it could use. It tells `used` what it did use, if anything. */
  async charge<Answer>(
    { name, price }: { name: string; price?: Price },
    most: Tokens,
    call: (used: (tokens: Tokens) => void) => Promise<Answer>,
  ): Promise<Answer> {
    const dollars = this.cap === undefined ? 0 : (dollarsFor(most, price) ?? this.refuse(noPrice(name)))
    this.largestHold = Math.max(this.largestHold, dollars)
    while (dollars > 0 && dollars + this.held > this.left) {
      if (dollars > this.left) this.refuse(this.overCap(name, dollars))
      // Open calls mostly cost less than was set aside for them.
      await Promise.race(Array.from(this.open, ({ closed }) => closed))
    }
    let close = () => {}
    const hold = { dollars, closed: new Promise<void>((resolve) => (close = resolve)) }
    this.open.add(hold)
    try {
      return await call((tokens) => this.ledger.add(oneCall(name, tokens, price)))
    } finally {
      this.open.delete(hold)
      close()
    }
  }

  private get held(): number {
    return [...this.open].reduce((sum, { dollars }) => sum + dollars, 0)
  }

  private refuse(error: UserError): never {
    this.refusal = error
    throw error
  }

  private overCap(endpoint: string, dollars: number): CapReached {
    return new CapReached(
      `Stopped at the cap of ${money(this.cap ?? 0)}: ${money(dollarsIn(this.spent))} is spent, and the next call to ${endpoint} could cost ${money(dollars)}. Raise it with --max-cost, or maxCost in the config.`,
    )
  }
}

function noPrice(endpoint: string): UserError {
  return new UserError(
    `${endpoint} has no price, so the cap on cost cannot hold. Give it price: { input, output } in the config, in dollars for a million tokens (0 if it is free).`,
  )
}
