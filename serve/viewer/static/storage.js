// Browser storage, which settings can forbid and which can be full. The viewer works without.

function store(name) {
  return {
    get(key) {
      try {
        return JSON.parse(window[name].getItem(`wiki.${key}`));
      } catch {
        return null;
      }
    },
    set(key, value) {
      try {
        if (value === null) window[name].removeItem(`wiki.${key}`);
        else window[name].setItem(`wiki.${key}`, JSON.stringify(value));
      } catch {
        // It is then forgotten at the next reload.
      }
    },
  };
}

export const forTab = store("sessionStorage");
export const forGood = store("localStorage");
