// Undefined names are left to the type checker, which knows Node's globals.
module.exports = [require("@eslint/js").configs.recommended, { rules: { "no-undef": "off" } }];
