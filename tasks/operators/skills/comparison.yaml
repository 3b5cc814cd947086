ask: Compare quantities that must each be worked out first, such as by their difference or ratio.
contracts: [number, ratio, category, list, boolean, choice]
