import { failedWith, listeners, signIn } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { field, form, problemBox } from "./lib/parts.js";

/**
 * @param {HTMLElement} root
 * @param {string | undefined} reason why the last session ended
 * @param {(user: import("api").User) => void} enter
 */
export function signInPage(root, reason, enter) {
  const problem = problemBox();
  const input = h("input", { type: "password", name: "key", autocomplete: "current-password", required: true, placeholder: "tgk_…" });
  const submit = async () => {
    const key = input.value.trim();
    if (!/^[ -~]+$/.test(key)) throw new Error("A key has only ASCII letters, digits and punctuation: copy it again.");
    try {
      enter(await signIn(key));
    } catch (error) {
      listeners.away(); // Nothing here tries again by itself.
      if (!failedWith(error, "permission_denied")) throw error;
      throw new Error("This is an agent's key, and an agent may never review its own calls. Use a reviewer's or an admin's key.", { cause: error });
    }
  };
  const help = h("p", "hint", "The first admin key was printed when the server first started, or is ", h("code", "", "TOOLGATE_ADMIN_KEY"), ". An admin makes the others.");
  const parts = [
    h("img", { src: "icon.svg", alt: "", width: 44, height: 44 }),
    h("h1", "", "Sign in to Toolgate"),
    field("Reviewer or admin key", input),
    problem.element,
    h("button", "primary", "Sign in"),
    help,
  ];
  document.title = "Sign in · Toolgate";
  fill(root, h("main", "sign-in", form("card", parts, submit, problem.report)));
  problem.report(reason);
  input.focus();
}
