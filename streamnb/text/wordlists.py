"""The built-in lists of Chinese and English function words."""

STOP_WORDS = """
的 地 得 了 着 过 之 和 与 及 以及 或 或者 而 而且 并且 在 于 把 被 给 从 向 对于 关于 由于 因为 所以 因此 于是
是 这 那 这个 那个 这些 那些 这样 那样 这里 那里 其 此 该 我 你 您 他 她 它 我们 你们 他们 她们 它们 咱们 自己
个 们 等 等等 啊 呀 吧 呢 吗 嘛 哦 啦 么 就 也 都 又 然后 如果 的话 就是 一个 一些
a an the and or of to in on at by for from with as is are was were be been am it its this that these those
i you he she we they me him her us them my your his our their
""".split()

NEGATIONS = """
不 没 没有 无 未 别 非 不是 不会 不能 不要 不再 不够 不用 并非 并不 从不 从未 毫不 毫无 绝不 尚未 无法 不太 不怎么
唔 冇 no not never cannot without
""".split()

DEGREE_WORDS = """
很 太 挺 最 更 极 超 蛮 较 非常 特别 十分 极其 相当 格外 超级 比较 有点 有些 稍微 略微 过于 更加 那么 这么
very too so really quite
""".split()

CONTRASTS = "但 但是 可是 不过 然而 却 只是 可惜 but however".split()

LOOKALIKES = """
不错 不仅 不但 不断 不少 不管 不论 不得不 差不多 要不 对不起 无论 无线 无锡 未来 别人 别的 别墅 分别 区别 级别 告别
个别 性别 识别 非洲 南非 除非 没收 淹没 冷却 的确 目的 了解 地方 地区 和平 得到 等级
""".split()
"""Words that hold a listed character but do not play its part."""
