// Requests to the server, with the token from the page's address.

export const RETRY_MS = 1500;
/** Sent with every request. A page may add its own. */
export const headers = {
  "X-VQLA-Token": new URLSearchParams(location.search).get("token") ?? "",
  "Content-Type": "application/json",
};

/** `status` is 0 when the server does not answer. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

async function request(path, read, options = {}) {
  try {
    const response = await fetch(`/api/${path}`, { ...options, headers });
    if (response.ok) return await read(response);
    const { detail } = await response.json().catch(() => ({ detail: "The server failed; see its terminal." }));
    throw new ApiError(response.status, detail);
  } catch (error) {
    throw error instanceof ApiError ? error : new ApiError(0, "The server does not answer.");
  }
}

const json = (response) => response.json();
export const get = (path) => request(path, json);
export const post = (path, body) => request(path, json, { method: "POST", body: JSON.stringify(body) });
export const getBlob = (path) => request(path, (response) => response.blob());
