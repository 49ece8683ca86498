import type { Area } from '../components/pane.tsx'
import type { App } from '../state/app.ts'

export interface ScreenProps extends Area {
  app: App
}
