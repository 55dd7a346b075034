// What the server commonly says, in Chinese, by how its English begins.

export const MESSAGES = {
  "No page is called {0}.": "没有名为 {0} 的页面。",
  "Several pages are called {0}. Name one of: {1}.": "有多个页面叫 {0}，请从中选一个：{1}。",
  "No page has the {0} {1}.": "没有页面符合筛选条件“{1}”，请清除或更换筛选。",
  "{0} is not a source of this wiki": "{0} 不是这个知识库的来源。",
  "{0} has gone since the last build.": "{0} 在上次构建后已被删除，请重新构建。",
  "{0} is too long. Keep it within {1} characters.": "内容太长，请控制在 {1} 个字符以内。",
  "Give the question, in at most {0} characters.": "请写出问题，不超过 {0} 个字符。",
  "“{0}” is not what {1} says now.": "{1} 已经修改，与回答不符，请重新提问。",
  "{0} does not have that text in lines": "{0} 已经修改，与回答不符，请重新提问。",
  "This token can only read.": "这个令牌只能阅读。",
  "This token does not reach {0}.": "这个令牌无权访问 {0}。",
  "Another build is running": "另一个构建正在进行，请等它结束后再试。",
  "There is no room to write": "磁盘空间不足。已保存的内容没有丢失，请清理磁盘后重试。",
  "The server is stopping.": "服务器正在停止，请等它恢复后再试。",
  "Answered without the model.": "模型暂时不可用，这个回答没有使用模型。",
  "Answered without the reranker": "重排模型不可用，这个回答可能不够准确。",
};

// For any other, by the reply's status.
export const KINDS = {
  401: "令牌缺失或不正确。",
  403: "没有执行这个操作的权限。",
  404: "没有找到请求的内容。",
  409: "内容在此期间已被修改。",
  413: "内容太大。",
  500: "服务器出错了，原因见它的日志。",
  503: "知识库或模型暂时无法使用，请稍后重试。",
  other: "服务器无法处理这个请求。",
};
