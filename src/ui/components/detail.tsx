import { createContext, memo, type ReactNode, useContext } from 'react'

/** A key is held down in a list. See `Skim`. */
export const Skimming = createContext(false)

const Kept = memo(
  ({ children }: { children: ReactNode; isStale: boolean }) => children,
  (_, { isStale }) => isStale,
)

/** All about a list's selected item. It stays as it was until the cursor rests. */
export function Detail({ children }: { children: ReactNode }) {
  return <Kept isStale={useContext(Skimming)}>{children}</Kept>
}
