import { preloadInChildren } from '../../../src/core/compute/setup/cpp-library.ts'
import { ready } from './ready.ts'

/** TensorFlow can need a library that a process must start with, so it is installed before any test's process starts. */
export default async function setUp() {
  // Its own tests try again, and report the failure.
  await ready('tensorflow').catch(() => {})
  preloadInChildren()
}
