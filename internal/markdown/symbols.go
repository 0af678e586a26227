package markdown

// operators stand between spaces.
var operators = map[string]string{
	"times": "×", "cdot": "·", "div": "÷", "pm": "±", "mp": "∓", "ast": "∗", "oplus": "⊕",
	"otimes": "⊗", "bmod": "mod", "mod": "mod", "le": "≤", "leq": "≤", "ge": "≥", "geq": "≥",
	"ne": "≠", "neq": "≠", "lt": "<", "gt": ">", "ll": "≪", "gg": "≫", "approx": "≈",
	"sim": "∼", "simeq": "≃", "cong": "≅", "equiv": "≡", "propto": "∝", "perp": "⊥", "parallel": "∥",
	"to": "→", "rightarrow": "→", "longrightarrow": "⟶", "gets": "←", "leftarrow": "←", "leftrightarrow": "↔", "mapsto": "↦",
	"Rightarrow": "⇒", "Longrightarrow": "⟹", "implies": "⟹", "Leftarrow": "⇐", "Leftrightarrow": "⇔", "iff": "⟺", "rightleftharpoons": "⇌",
	"in": "∈", "notin": "∉", "subset": "⊂", "subseteq": "⊆", "supset": "⊃", "supseteq": "⊇", "cup": "∪",
	"cap": "∩", "setminus": "∖", "mid": "∣", "land": "∧", "wedge": "∧", "lor": "∨", "vee": "∨",
}

// greekLetters join the letter that follows them.
var greekLetters = map[string]string{
	"alpha": "α", "beta": "β", "gamma": "γ", "delta": "δ", "epsilon": "ε", "varepsilon": "ε", "zeta": "ζ",
	"eta": "η", "theta": "θ", "vartheta": "ϑ", "iota": "ι", "kappa": "κ", "lambda": "λ", "mu": "μ",
	"nu": "ν", "xi": "ξ", "pi": "π", "rho": "ρ", "sigma": "σ", "tau": "τ", "upsilon": "υ",
	"phi": "φ", "varphi": "φ", "chi": "χ", "psi": "ψ", "omega": "ω", "Gamma": "Γ", "Delta": "Δ",
	"Theta": "Θ", "Lambda": "Λ", "Xi": "Ξ", "Pi": "Π", "Sigma": "Σ", "Phi": "Φ", "Psi": "Ψ",
	"Omega": "Ω",
}

// symbols are the other commands that take no argument, those for spacing and size included.
var symbols = map[string]string{
	"sum": "∑", "prod": "∏", "int": "∫", "iint": "∬", "oint": "∮", "partial": "∂", "nabla": "∇",
	"infty": "∞", "forall": "∀", "exists": "∃", "neg": "¬", "emptyset": "∅", "therefore": "∴", "angle": "∠",
	"circ": "∘", "degree": "°", "prime": "′", "hbar": "ℏ", "ell": "ℓ", "uparrow": "↑", "downarrow": "↓",
	"checkmark": "✓", "dots": "…", "ldots": "…", "cdots": "⋯", "vdots": "⋮", "langle": "⟨", "rangle": "⟩",
	"lfloor": "⌊", "rfloor": "⌋", "lceil": "⌈", "rceil": "⌉", "lvert": "|", "rvert": "|", "|": "‖",
	"{": "{", "}": "}", "%": "%", "$": "$", "&": "&", "#": "#", "_": "_",
	",": " ", ";": " ", ":": " ", " ": " ", "\n": " ", "quad": " ", "qquad": " ", "!": "",
	"displaystyle": "", "limits": "", "hline": "", "big": "", "Big": "", "bigl": "", "bigr": "", "Bigl": "", "Bigr": "",
}

// endsTerm holds the commands that keep a fraction apart from what follows it.
var endsTerm = map[string]bool{"right": true, "end": true, "quad": true, "qquad": true, `\`: true}

// accents are combining characters.
var accents = map[string]string{
	"hat": "\u0302", "tilde": "\u0303", "bar": "\u0304", "overline": "\u0305", "dot": "\u0307", "ddot": "\u0308", "vec": "\u20d7",
}

var numberSets = map[string]string{"N": "ℕ", "Z": "ℤ", "Q": "ℚ", "R": "ℝ", "C": "ℂ"}

var gridBrackets = map[string]string{"matrix": "[]", "bmatrix": "[]", "array": "[]", "pmatrix": "()", "vmatrix": "||", "cases": "{}"}
