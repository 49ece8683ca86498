/** What to do where bubblewrap is installed and may not start. */
import { existsSync, readFileSync } from 'node:fs'

export interface HostFacts {
  isContainer: boolean
  /** As on Ubuntu from 23.10. */
  isAppArmorRestricted: boolean
  areNamespacesOff: boolean
}

export function hostFacts(): HostFacts {
  const setting = (name: string) => existsSync(`/proc/sys/${name}`) && readFileSync(`/proc/sys/${name}`, 'utf8').trim()
  return {
    isContainer: ['/.dockerenv', '/run/.containerenv'].some(existsSync),
    isAppArmorRestricted: setting('kernel/apparmor_restrict_unprivileged_userns') === '1',
    areNamespacesOff: ['kernel/unprivileged_userns_clone', 'user/max_user_namespaces'].some(
      (name) => setting(name) === '0',
    ),
  }
}

export function remedyFor({ isContainer, isAppArmorRestricted, areNamespacesOff }: HostFacts): string | undefined {
  if (isContainer)
    return 'Start the container with --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined'
  if (isAppArmorRestricted)
    return `AppArmor keeps it from making namespaces. Allow that with: echo 'abi <abi/4.0>, profile bwrap /usr/bin/bwrap flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap && sudo apparmor_parser -r /etc/apparmor.d/bwrap`
  if (areNamespacesOff)
    return 'User namespaces are off. Have root set user.max_user_namespaces above 0 with sysctl, and kernel.unprivileged_userns_clone to 1'
}
