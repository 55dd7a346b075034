// The viewer's words in Chinese, by their English.

import { ASKING } from "./ask/labels-zh.js";
import { WORKING } from "./work/labels-zh.js";

export const CHINESE = {
  ...ASKING,
  ...WORKING,
  "The server does not answer. Is wiki serve still running?":
    "服务器没有响应。wiki serve 还在运行吗？",
  "The wiki was rebuilt.": "知识库已更新。",
  Index: "索引",
  Ask: "提问",
  Search: "搜索",
  Graph: "关系图",
  "Light or dark": "切换深浅色",
  "Skip to content": "跳到正文",
  Views: "视图",
  Type: "类型",
  Tag: "标签",
  Folder: "文件夹",
  "All types": "全部类型",
  "All tags": "全部标签",
  "All folders": "全部文件夹",
  "Go to the index": "返回索引",
  "Nothing has been built yet": "尚未构建",
  "Run this in the project. The wiki will appear here when it is done.":
    "请在项目中运行以下命令，完成后知识库会自动显示在这里。",
  "No such page": "没有这个页面",
  "No such source": "没有这个来源",
  "No page is called {0}.": "没有名为 {0} 的页面。",
  "Search for it": "搜索一下",
  "That did not work": "出错了",
  "Try again": "重试",
  Token: "令牌",
  "This wiki needs a token": "需要访问令牌",
  "Enter the token that the server was started with. This tab will remember it.":
    "请输入启动服务器时设置的令牌，本标签页会记住它。",
  "The server refused that token.": "令牌不正确。",
  Open: "打开",
  Categories: "分类",
  "All categories": "全部分类",
  "Show more": "显示更多",
  "{0} of {1} pages": "{0} 个页面，共 {1} 个",
  "Filter pages": "筛选页面",
  "built {0}": "构建于 {0}",
  Log: "日志",
  Overview: "概述",
  "The wiki has no pages yet": "知识库还没有页面",
  "No page matches": "没有符合条件的页面",
  "Clear the filters": "清除筛选",
  "Updated {0}": "更新于 {0}",
  superseded: "已被取代",
  "On this page": "本页内容",
  "Show in the graph": "在关系图中查看",
  "(image: {0})": "（图片：{0}）",
  "as Markdown": "已转为 Markdown",
  "Cited by": "引用它的页面",
  "cited: {0}": "引用位置：{0}",
  "This file has changed or gone since the last build. Here it is as the build read it.":
    "此文件在上次构建后已被修改或删除，这里显示的是构建时的内容。",
  "The file has no line {0}.": "文件中没有第 {0} 行。",
};

export const CHINESE_COUNTS = {
  page: "个页面",
  source: "个来源",
  line: "行",
  result: "条结果",
  link: "条链接",
  explorer: "个探索者",
  call: "次调用",
  token: "个词元",
};

export const CHINESE_TYPES = new Map([
  ["concept", "概念"],
  ["entity", "实体"],
  ["comparison", "对比"],
  ["synthesis", "综述"],
  ["decision", "决策"],
  ["experience", "经验"],
]);
