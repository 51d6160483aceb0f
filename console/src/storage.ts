// Session storage ends with the tab. Where the browser forbids it, nothing is kept.

export function stored(name: string): string | undefined {
  try {
    return sessionStorage.getItem(`cairnlog.${name}`) ?? undefined;
  } catch {
    return undefined;
  }
}

export function store(name: string, text: string | undefined): void {
  try {
    if (text) sessionStorage.setItem(`cairnlog.${name}`, text);
    else sessionStorage.removeItem(`cairnlog.${name}`);
  } catch {
    // The page works without it.
  }
}
